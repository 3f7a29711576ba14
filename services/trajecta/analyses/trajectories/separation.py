"""Testing a job's models for gaps, on one sample of its patients."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
lazy from scipy.spatial.distance import squareform

from trajecta.analyses.trajectories import artifacts
from trajecta.analyses.trajectories.spec import Work
from trajecta.arrays import Ints
from trajecta.clustering.representations import View, represent
from trajecta.clustering.search import Candidate
from trajecta.cohort.cohort import Cohort
from trajecta.control import Control
from trajecta.evidence.gaps import MOST_CLUSTERS, GapTest, Patients
from trajecta.evidence.spreading import spread_out

MOST_PATIENTS, FEWEST_PATIENTS = 1000, 100
MOST_CELLS = 2e9  # of DTW


class TestedSample(NamedTuple):
    members: Ints
    patients: Patients  # with scores and bounds spread out
    tries: int

    @classmethod
    def draw(
        cls, work: Work, index: int, cohort: Cohort, view: View, control: Control
    ) -> TestedSample:
        """The same each time, so that the verdict agrees with the selection."""
        spec, rng = work.spec, np.random.default_rng([work.spec.seed, 1])
        members = sample_of(cohort, view, MOST_PATIENTS, MOST_CELLS, rng)
        times = cohort.times[cohort.observed.rows_of(members)]
        transforms = [spec.transform.get(name) for name in cohort.summary.biomarkers]
        spread = spread_out(cohort.observed.take(members), transforms, rng)
        learned = work.load(artifacts.VIEW.of(index, view.key))
        series = learned.preparation.fill_and_scale(spread, times, spec)
        distances = represent(view, series, times, learned.feature_scaling)[0].distances(control)
        patients = Patients.from_distances(squareform(view.distance.squared(distances) ** 0.5))
        if spec.scale == "per_series" or view.distance.ignores_size:
            patients = patients._replace(
                sizes=learned.preparation.filling.apply(spread, times).centred()[1]
            )
        rivals = sum(method.representation == view.representation for method in spec.methods)
        return cls(members, patients, rivals if spec.select_by == "separation" else 1)

    def gaps(self, labels: Ints) -> GapTest:
        return GapTest(self.patients, labels[self.members], int(labels.max()) + 1, self.tries)


def sample_of(
    cohort: Cohort, view: View, most: int, most_cells: float, rng: np.random.Generator
) -> Ints:
    """Up to `most` patients, or fewer where their series are long."""
    n = len(cohort.observed)
    cells = view.distance.pair_cost(cohort.observed)
    size = int(np.clip(np.sqrt(2 * most_cells / cells), FEWEST_PATIENTS, most))
    return np.sort(rng.choice(n, min(n, size), replace=False))


def mark_separated(work: Work, index: int, candidates: Iterable[Candidate]) -> None:
    """Set `separated` wherever there is a choice between models."""
    testable = [
        (candidate, model.labels_)
        for candidate in candidates
        if (model := candidate.model) and 2 <= model.n_clusters_ <= MOST_CLUSTERS
    ]
    if len(testable) < 2:
        return
    cohort = work.load(artifacts.COHORT.of(index))
    for view, alike in itertools.groupby(testable, lambda pair: pair[0].view):
        sample = TestedSample.draw(work, index, cohort, view, work.control.silent())
        for candidate, labels in alike:
            work.control.silent().report(0)
            candidate.separated = sample.gaps(labels).separates_all()
