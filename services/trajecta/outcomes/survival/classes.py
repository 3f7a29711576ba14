"""The survival of latent classes, from a landmark."""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from trajecta.analysis import Workspace, kept_table
from trajecta.arrays import Floats
from trajecta.cohort.options import Covariate
from trajecta.cohort.survival.options import SurvivalOptions
from trajecta.cohort.survival.reading import EVENT
from trajecta.control import Control
from trajecta.errors import FitError
from trajecta.latent.courses import Courses, Events
from trajecta.latent.design import Design
from trajecta.latent.fit import finish
from trajecta.latent.hazards import Hazard
from trajecta.latent.likelihood import Likelihood
from trajecta.latent.saved import SavedClasses
from trajecta.latent.search import from_rough
from trajecta.outcomes.survival.landmark import AtLandmark, Study, compare_from
from trajecta.outcomes.survival.result import HazardRatio, SurvivalComparison
from trajecta.statistics.groups import Z

VALUES = 3  # by default, the landmark is when most patients have so many


def analyse_survival(
    work: Workspace[Any],
    study: Study,
    saved: SavedClasses,
    options: SurvivalOptions,
    covariates: list[Covariate],
) -> SurvivalComparison:
    time = options.landmark
    if time is None:
        time = study.time_of_value(max(VALUES, saved.preparation.min_visits))
    if time is None:
        time = study.usual_last_time()
    cohort, courses, _ = saved.include(*study.until(time), work.memory)
    cluster = np.full(len(cohort.reason), np.nan)
    cluster[cohort.reason < 0] = saved.posteriors(courses, work.control).probabilities.argmax(
        axis=0
    )
    placed = AtLandmark(saved.model, saved.n_clusters, time, cluster)
    compared = compare_from(work, study, placed, options, covariates)

    if compared.figures.crude and compared.figures.reference == 0:
        at_risk = work.load(kept_table("landmark"))["excluded"].isna().to_numpy()
        end, status = study.outcomes.table[["time", "status"]].to_numpy()[at_risk].T
        events = Events(0 * end, end - time, (status == EVENT).astype(np.int64))
        courses = courses.take(np.flatnonzero(at_risk[cohort.reason < 0]))
        with contextlib.suppress(FitError):
            compared.figures.corrected = corrected_ratios(saved, courses, events, work.control)
    return compared


def corrected_ratios(
    saved: SavedClasses, courses: Courses, events: Events, control: Control
) -> list[HazardRatio]:
    """With the classes' curves held fixed, and nobody assigned to one (Bakk and Kuha 2018)."""
    parameters, design = np.array(saved.parameters), saved.design
    known = Likelihood(design.without_events(), courses, control).densities(parameters[None])[0]
    hazard = Hazard.learn("event", EVENT, events, []).model_copy(update={"is_proportional": True})
    second = Design(terms=design.terms, membership=design.membership, hazards=[hazard])
    courses = replace(courses, events=events)
    likelihood = Likelihood(second, courses, control, known)
    start = np.tile(second.start(courses), (saved.n_clusters, 1))
    fit, at = (
        finish(likelihood, from_rough(likelihood, start).parameters),
        second.place_of(hazard).start,
    )

    def log_ratios(parameters: Floats) -> Floats:
        return parameters[:, 1:, at] - parameters[:, :1, at]

    return [
        HazardRatio(
            term=f"cluster={cluster}",
            hazard_ratio=np.exp(ratio),
            low=np.exp(ratio - Z * error),
            high=np.exp(ratio + Z * error),
            p_value=2 * ndtr(-abs(ratio) / error),
        )
        for cluster, (ratio, error) in enumerate(zip(*fit.with_errors(log_ratios), strict=True), 1)
        if error < 10  # or else a class has next to no events
    ]
