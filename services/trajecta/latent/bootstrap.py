"""The bootstrap likelihood-ratio test of k classes against one fewer (McLachlan 1987)."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from trajecta.arrays import Floats, Ints
from trajecta.control import Control
from trajecta.latent.courses import Courses, Events
from trajecta.latent.design import Design
from trajecta.latent.likelihood import Likelihood
from trajecta.latent.search import search
from trajecta.series import Series


def simulate(design: Design, parameters: Floats, courses: Courses, rng: Generator) -> Courses:
    """New values and events from the model, at these patients' visits and covariates."""
    priors = Likelihood(design, courses, Control(1)).priors(parameters)
    classes = (rng.random(len(courses)) > priors.cumsum(axis=0)[:-1]).sum(axis=0)
    each = design.each(design.biomarkers, parameters)
    values = np.column_stack([part.simulate(own, classes, courses, rng) for part, own in each])
    values[np.isnan(courses.values.values)] = np.nan
    events = _events(design, parameters, classes, courses, rng) if design.hazards else None
    return replace(courses, values=Series(values, courses.values.offsets), events=events)


def _events(
    design: Design, parameters: Floats, classes: Ints, courses: Courses, rng: Generator
) -> Events:
    """Whoever had an event is censored like someone who was followed for longer without one."""
    assert courses.events is not None
    entry, status = courses.events.entry, courses.events.status
    followed = courses.events.end - entry
    censored = np.sort(np.append(followed[status == 0], followed.max()))
    longer = censored[rng.integers(np.searchsorted(censored, followed), len(censored))]
    times = [entry + np.where(status == 0, followed, longer)]
    for hazard, own in design.each(design.hazards, parameters):
        times.append(hazard.simulate(own, classes, courses, rng))
    causes = np.array([0, *(hazard.cause for hazard in design.hazards)])
    return Events(entry, np.min(times, axis=0), causes[np.argmin(times, axis=0)])


def null_ratio(
    design: Design, fewer: Floats, courses: Courses, starts: int, rng: Generator, control: Control
) -> float:
    """Twice the gain in log-likelihood from one more class, in a cohort that has `fewer`.

    It is infinite where a model cannot be fitted, so that such a draw counts against the class.
    """
    drawn = simulate(design, fewer, courses, rng)
    *_, without, with_it = search(design, drawn, len(fewer) + 1, starts, rng, control)
    before, after = without.values.max(), with_it.values.max()
    return float(2 * (after - before)) if np.isfinite(before) else np.inf


def p_value(observed: float, drawn: Floats) -> float:
    return float(1 + (drawn >= observed).sum()) / (1 + len(drawn))
