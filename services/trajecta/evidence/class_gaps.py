"""Whether a gap lies between two latent classes, or they are slices of one population.

A mixture explains skew or a curving continuum by adding classes, so its own posteriors cannot tell.
The test is that of `gaps`, with each patient placed by how far their values lie along the way from
one group's curve to the other's. Whatever the model's family, that is worked out in a normal mixed
model of the values, with scores and bounds spread out, and with the classes taken as given.
"""

import contextlib
from dataclasses import replace

import numpy as np
from numpy.random import Generator
lazy from scipy.spatial.distance import pdist, squareform

from trajecta.arrays import Bools, Floats, Ints
from trajecta.control import Control
from trajecta.errors import FitError
from trajecta.evidence.gaps import GapTest, Group, Patients
from trajecta.evidence.spreading import spread_out, spread_yes_or_no
from trajecta.latent.courses import Courses, Variables
from trajecta.latent.design import Design
from trajecta.latent.learning import learn_design
from trajecta.latent.likelihood import Likelihood
from trajecta.latent.options import ClassMethod
from trajecta.latent.search import from_rough
from trajecta.series import Series

TIMES = np.linspace(0.02, 0.98, 9)  # the quantiles at which patients' own curves are compared
LEAST_INFORMATION = 0.5  # of the median; less says too little about a patient's place


class ClassGapTest(GapTest):
    def __init__(
        self,
        method: ClassMethod,
        courses: Courses,
        observed: Series,
        variables: Variables,
        labels: Ints,
        k: int,
        rng: Generator,
        control: Control,
    ) -> None:
        """`observed` has the values before any transform. Raises FitError if no model fits."""
        spread = spread_out(
            observed, [variables.transforms.get(name) for name in variables.biomarkers], rng
        )
        for channel, name in enumerate(variables.biomarkers):
            if method.family_of(name) == "binary":
                patient, _, values, _ = courses.measured(channel)
                is_seen = ~np.isnan(spread.values[:, channel])
                spread.values[is_seen, channel] = spread_yes_or_no(values, patient, rng)
        courses = replace(courses, values=spread, events=None)
        design = _normal_design(method, courses, variables)
        known = np.where(labels == np.arange(k)[:, None], 0, -np.inf)
        start = np.tile(design.start(courses), (k, 1))
        self._parameters = from_rough(Likelihood(design, courses, control, known), start).parameters
        self._likelihood = Likelihood(design, courses, control)
        super().__init__(_by_own_curves(design, self._parameters, courses, labels, rng), labels, k)

    def _positions(self, first: Group, second: Group) -> tuple[Bools, Floats | None]:
        """The top of each patient's log density along the way, which is a parabola."""
        members = [np.isin(self._labels, group) for group in (first, second)]
        both = members[0] | members[1]
        if min(each.sum() for each in members) < 4:
            return both, None
        start, end = (self._parameters[self._labels[each]].mean(axis=0) for each in members)
        way = np.array([start, (start + end) / 2, end])[:, None]
        at_start, at_middle, at_end = self._likelihood.densities(way)[:, 0]
        information = 4 * (2 * at_middle - at_start - at_end)
        both &= information > max(LEAST_INFORMATION * np.median(information[both]), 1e-9)
        if min((each & both).sum() for each in members) < 4:
            return both, None
        # Rounded, since the last digits depend on the machine.
        return both, (0.5 + (at_end - at_start)[both] / information[both]).round(6)


def _normal_design(method: ClassMethod, courses: Courses, variables: Variables) -> Design:
    """With as many random effects as the data can bear, since all else is taken from the class."""
    kept = method.model_dump(include={"curve", "time_knots", "adjust_for"})
    for random in ("curve", "slope", "intercept"):
        with contextlib.suppress(FitError):
            return learn_design(ClassMethod(**kept, random=random), courses, variables)
    return learn_design(ClassMethod(**kept, random="none"), courses, variables)


def _by_own_curves(
    design: Design, parameters: Floats, courses: Courses, labels: Ints, rng: Generator
) -> Patients:
    times, features = np.quantile(courses.time, TIMES), []
    for part, own in design.each(design.biomarkers, parameters):
        curves = part.forecast(own, courses, times, np.asarray).mean[labels, range(len(labels))]
        # With noise, as visits have it. Smooth curves would make a continuum look thinner.
        features.append(rng.normal(curves / part.spread, part.noise(own)[0]))
    return Patients.from_distances(squareform(pdist(np.hstack(features))))
