"""Testing a job's models for gaps, on one sample of its patients."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import squareform

from trajecta.analysis import Workspace
from trajecta.arrays import Ints
from trajecta.control import Control
from trajecta.distance.dtw import pair_cost
from trajecta.trajectories.cohort import Cohort
from trajecta.trajectories.evidence.gaps import MOST_CLUSTERS, GapTest, Patients
from trajecta.trajectories.evidence.spreading import spread_out
from trajecta.trajectories.filling import fill_and_scale
from trajecta.trajectories.keeping import load_scalings
from trajecta.trajectories.representations import represent
from trajecta.trajectories.search import Candidate
from trajecta.trajectories.spec import TrajectoriesSpec, View

Work = Workspace[TrajectoriesSpec]

MOST_PATIENTS, FEWEST_PATIENTS = 1000, 100
MOST_CELLS = 2e9  # of DTW


class TestedSample(NamedTuple):
    members: Ints
    patients: Patients  # with scores and bounds spread out
    tries: int

    @classmethod
    def draw(
        cls, work: Work, index: int, cohort: Cohort, view: View, control: Control
    ) -> "TestedSample":
        """The same each time, so that the verdict agrees with the selection."""
        spec, rng = work.spec, np.random.default_rng([work.spec.seed, 1])
        members = sample_of(cohort, view, MOST_PATIENTS, MOST_CELLS, rng)
        times = cohort.times[cohort.observed.rows_of(members)]
        transforms = [spec.transform.get(name) for name in cohort.summary.biomarkers]
        spread = spread_out(cohort.observed.take(members), transforms, rng)
        scaling, feature_scaling = load_scalings(work, index, view)
        series, _ = fill_and_scale(spread, times, spec, scaling)
        distances = represent(view, series, times, feature_scaling)[0].distances(control)
        patients = Patients.from_distances(squareform(distances))
        rivals = sum(method.representation == view.representation for method in spec.methods)
        return cls(members, patients, rivals if spec.select_by == "separation" else 1)

    def gaps(self, labels: Ints) -> GapTest:
        return GapTest(self.patients, labels[self.members], int(labels.max()) + 1, self.tries)


def sample_of(
    cohort: Cohort, view: View, most: int, most_cells: float, rng: np.random.Generator
) -> Ints:
    """Up to `most` patients, or fewer where their series are long."""
    n = len(cohort.observed)
    cells = pair_cost(cohort.observed, view.radius if view.representation == "dtw" else 0)
    size = int(np.clip(np.sqrt(2 * most_cells / cells), FEWEST_PATIENTS, most))
    return np.sort(rng.choice(n, min(n, size), replace=False))


def mark_separated(work: Work, index: int, candidates: Iterable[Candidate]) -> None:
    """Set `separated` wherever there is a choice between models."""
    testable = [each for each in candidates if 2 <= len(each.fit.sizes) <= MOST_CLUSTERS]
    if len(testable) < 2:
        return
    cohort = Cohort.from_plain(work.load(f"cohort-{index}"))
    for view, alike in itertools.groupby(testable, lambda candidate: candidate.view):
        sample = TestedSample.draw(work, index, cohort, view, work.control.silent())
        for candidate in alike:
            assert candidate.fit.labels is not None
            work.control.silent().report(0)
            candidate.separated = sample.gaps(candidate.fit.labels).separates_all()
