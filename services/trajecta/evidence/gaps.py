"""Whether a gap lies between two clusters, or they are slices of one population.

The members of both are put on an axis from one centre (0) to the other (1). One population is at
least as dense between the centres as at the emptier of them, whatever its skew or its tails.

A continuum that curves, as one of timing does, can leave such a dip on a straight axis. So a dip
counts only if few pairs of neighbours reach across it.

Scaling every series to one size turns a continuum of slopes around zero into those who rise and
those who fall. So the dip must then remain when each is given their size back.
"""

import itertools
from collections.abc import Container
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
lazy from scipy.spatial.distance import pdist, squareform

from trajecta.arrays import Bools, Floats, Ints
from trajecta.evidence.result import DecidingGap

LEVEL = 0.05
MOST_CLUSTERS = 100
COORDINATES = 10
SHRINKAGE = 0.15  # without it, an axis would bend to the noise, or to the curve of a continuum
BETWEEN = np.linspace(0.3, 0.7, 5)  # a gap is nearer to the smaller or the tighter cluster
REACH = 0.23  # of the kernel that weighs the patients around a place
# A continuum may be this much thinner in places. The allowance keeps a large cohort from making
# much of a shallow dip, and pays for looking in several places and at several k.
UNEVENNESS = 0.12
NEIGHBOURS = 0.4  # the share of a group's pairs that are near enough to be neighbours
MOST_CROSSINGS = 0.3  # of neighbours across a gap, for each that crosses the middle of a group
BINS = np.linspace(-1, 2, 31)  # on the axis between two groups

Group = tuple[int, ...]  # clusters


class Patients(NamedTuple):
    squared: Floats  # the square matrix of their squared distances
    coordinates: Floats
    sizes: Floats | None = None  # by patient and biomarker, if the distances leave them out

    @classmethod
    def from_distances(cls, distances: Floats) -> Patients:
        """Classical scaling, with the leading axes found by power iteration. The unit is lost."""
        squared = (distances / (distances.max() or 1)) ** 2
        products = squared.mean(axis=0) - squared
        products -= products.mean(axis=1, keepdims=True)
        basis = np.random.default_rng(0).normal(size=(len(squared), 2 * COORDINATES))
        for _ in range(4):
            basis, _ = np.linalg.qr(products @ basis)
        sizes, axes = np.linalg.eigh(basis.T @ products @ basis)
        return cls(squared, (basis @ axes * np.sqrt(sizes.clip(0)))[:, -COORDINATES:])


class Gap(NamedTuple):
    between: tuple[Group, Group]
    p_value: float = 1.0
    positions: tuple[Floats, Floats] | None = None  # of the members of each; None if not tested
    is_bridged: bool = False  # a dip on the axis that neighbours reach across

    def shown(self) -> DecidingGap | None:
        if self.positions is None:
            return None
        return DecidingGap(
            between=[list(group) for group in self.between],
            positions=((BINS[:-1] + BINS[1:]) / 2).round(2).tolist(),
            counts=[np.histogram(side, BINS)[0].tolist() for side in self.positions],
            is_bridged=self.is_bridged,
        )


class Separation(NamedTuple):
    groups: list[list[int]]
    p_value: float = 1.0
    gap: DecidingGap | None = None  # None if nothing could be tested
    patients: int = 0


class GapTest:
    """The gaps of one clustering into k clusters.

    `tries` is how many methods had their chance to show a gap; p-values are multiplied by it.
    """

    def __init__(self, patients: Patients, labels: Ints, k: int, tries: int = 1) -> None:
        self._patients, self._k, self._tries = patients, k, tries
        self._labels = _without_noise(patients.squared, labels)
        shuffled = np.lexsort((np.random.default_rng(0).random(len(labels)), self._labels))
        self._in_first_half = np.argsort(shuffled) % 2 == 0  # and so half of each cluster
        self._tested: dict[tuple[Group, Group], Gap] = {}

    def separates_all(self) -> bool:
        return self._weakest([(cluster,) for cluster in range(self._k)]).p_value <= LEVEL

    def distinct_groups(self, sizes: list[int], smallest: float) -> Separation:
        """Join the nearest two with no gap between them, until all that are left have gaps.

        A group with fewer than `smallest` patients is always joined. The gap that is returned is
        the weakest between the groups or, if only one is left, the last that was tested.
        """
        groups: list[Group] = [(cluster,) for cluster in range(self._k)]
        while True:
            small = [group for group in groups if sum(sizes[at] for at in group) < smallest]
            gap = self._weakest(groups, small)
            if gap.p_value > LEVEL:
                joined = tuple(sorted(gap.between[0] + gap.between[1]))
                groups = sorted([joined, *(each for each in groups if each not in gap.between)])
            if gap.p_value <= LEVEL or len(groups) == 1:
                listed = [list(group) for group in groups]
                return Separation(listed, gap.p_value, gap.shown(), len(self._labels))

    def _weakest(self, groups: list[Group], too_small: Container[Group] = ()) -> Gap:
        """The nearest pair without a gap, or else the pair whose gap is least sure."""
        gaps = []
        for pair in self._nearest_first(groups):
            if pair[0] in too_small or pair[1] in too_small:
                return Gap(pair)
            if pair not in self._tested:
                self._tested[pair] = self._test(*pair)
            gaps.append(gap := self._tested[pair])
            if gap.p_value > LEVEL:
                return gap
        return max(gaps, key=lambda gap: gap.p_value)

    def _nearest_first(self, groups: list[Group]) -> list[tuple[Group, Group]]:
        members = np.array([np.isin(self._labels, group) for group in groups])
        centres = members @ self._patients.coordinates / members.sum(axis=1).clip(1)[:, None]
        pairs = list(itertools.combinations(groups, 2))
        return [pairs[at] for at in np.argsort(pdist(centres), kind="stable")]

    def _positions(self, first: Group, second: Group) -> tuple[Bools, Floats | None]:
        """Who is put on the axis between two groups, and where."""
        both = np.isin(self._labels, first + second)
        in_first = np.isin(self._labels[both], first)
        return both, on_axis(self._patients.coordinates[both], in_first, self._in_first_half[both])

    def _test(self, first: Group, second: Group) -> Gap:
        both, positions = self._positions(first, second)
        if positions is None:
            return Gap((first, second))
        in_first = np.isin(self._labels[both], first)
        sizes = [] if self._patients.sizes is None else list(self._patients.sizes[both].T)
        axes = [positions, *(_resized(positions, each, in_first) for each in sizes if each.any())]
        weakest = max(axes, key=dip_p_value)
        sides = weakest[in_first], weakest[~in_first]
        p_value = min(self._tries * dip_p_value(weakest), 1)
        if p_value <= LEVEL and is_bridged(
            self._patients.squared[both][:, both], positions, in_first
        ):
            return Gap((first, second), 1.0, sides, is_bridged=True)
        return Gap((first, second), p_value, sides)


def on_axis(points: Floats, in_first: Bools, in_first_half: Bools) -> Floats | None:
    """Positions on the linear discriminant of two groups. None if none tells them apart.

    Each half is placed on the axis of the other, since an axis that was fitted to the same patients
    would make a gap of its own.
    """
    positions = np.empty(len(points))
    for half in (in_first_half, ~in_first_half):
        if np.bincount(2 * in_first + half, minlength=4).min() < 2:
            return None
        first, second = points[in_first & half], points[~in_first & half]
        residuals = np.vstack([first - first.mean(axis=0), second - second.mean(axis=0)])
        within, size = residuals.T @ residuals / len(residuals), points.shape[1]
        ridge = (SHRINKAGE + size / len(residuals)) * np.trace(within) + 1e-12
        difference = second.mean(axis=0) - first.mean(axis=0)
        scores = points[~half] @ np.linalg.solve(within + ridge * np.eye(size), difference)
        start, end = scores[in_first[~half]].mean(), scores[~in_first[~half]].mean()
        if end <= start:
            return None
        positions[~half] = (scores - start) / (end - start)
    return positions


def _resized(positions: Floats, sizes: Floats, in_first: Bools) -> Floats:
    """The smaller a series, the nearer it moves to the middle."""
    scores = (positions - 0.5) * sizes
    start, end = np.median(scores[in_first]), np.median(scores[~in_first])
    return np.asarray((scores - start) / ((end - start) or 1))


def dip_p_value(positions: Floats) -> float:
    """One-sided: is there a place between 0 and 1 with fewer patients than at each of those?"""

    def weights(places: Floats) -> Floats:
        return np.asarray(np.maximum(1 - ((positions[:, None] - places) / REACH) ** 2, 0))

    at_ends = weights(np.array([0.0, 1.0]))[:, :, None]
    excess = at_ends - weights(BETWEEN)[:, None, :]  # by patient, end and place between
    variance = (excess**2).sum(axis=0) + (UNEVENNESS * at_ends.sum(axis=0)) ** 2
    z = (excess.sum(axis=0) - 0.5) / np.sqrt(np.maximum(variance, 1))  # corrected for continuity
    # Rounded, since the last digits of the axis depend on the number of threads.
    return float(ndtr(-z.min(axis=0).max().round(6)))


def is_bridged(squared: Floats, positions: Floats, in_first: Bools) -> bool:
    """Whether every cut between two groups parts many neighbours, as one through a group does."""
    sides = in_first, ~in_first
    reach = max(np.quantile(squareform(squared[side][:, side]), NEIGHBOURS) for side in sides)
    are_neighbours = (squared <= reach).astype(np.float32)
    first_middle, second_middle = (np.median(positions[side]) for side in sides)
    for cut in BETWEEN:
        edges = min(first_middle, cut), cut, max(second_middle, cut)
        quarters = np.eye(4, dtype=np.float32)[np.searchsorted(edges, positions)]
        in_one, across, in_other = (quarters.T @ are_neighbours @ quarters).diagonal(1)
        if across <= MOST_CROSSINGS * min(in_one, in_other):
            return False
    return True


def _without_noise(squared: Floats, labels: Ints) -> Ints:
    """Leaving noise out would open a gap, so it counts with the cluster of the nearest member."""
    noise, members = labels < 0, labels >= 0
    if not noise.any() or not members.any():
        return np.maximum(labels, 0)
    labels = labels.copy()
    labels[noise] = labels[members][squared[np.ix_(noise, members)].argmin(axis=1)]
    return labels
