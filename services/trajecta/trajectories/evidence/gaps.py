"""Whether a gap lies between two clusters, or they are slices of one population.

The members of both are put on the axis from one centre (0) to the other (1). One population is at
least as dense between the centres as at the emptier of them, whatever its skew or its tails.
Only distances are needed: a mean of squared distances stands for the distance to a centre.
"""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from trajecta.arrays import Bools, Floats, Ints

LEVEL = 0.05
MOST_CLUSTERS = 100
BETWEEN = np.linspace(0.3, 0.7, 5)  # a gap is nearer to the smaller or the tighter cluster
REACH = 0.23  # of the kernel that weighs the patients around a place
# A continuum may be this much thinner in places. The allowance keeps a large cohort from making
# much of a shallow dip, and pays for looking in several places and at several k.
UNEVENNESS = 0.12

Group = tuple[int, ...]  # clusters


class Gap(NamedTuple):
    between: tuple[Group, Group]
    p_value: float = 1.0
    positions: tuple[Floats, Floats] | None = None  # of the members of each; None if not tested


class GapTest:
    """The gaps of one clustering. `squared` is the square matrix of squared distances.

    `tries` is how many clusterings had their chance to show a gap; p-values are multiplied by it.
    """

    def __init__(self, squared: Floats, labels: Ints, k: int, tries: int = 1) -> None:
        self._k, self._tries = k, tries
        self._tested: dict[tuple[Group, Group], Gap] = {}
        self._labels = _without_noise(squared, labels)
        shuffled = np.lexsort((np.random.default_rng(0).random(len(labels)), self._labels))
        self._in_first_half = np.argsort(shuffled) % 2 == 0
        self._members = np.eye(k)[self._labels]
        # For each half: each patient's summed squared distances to each cluster's members in it.
        self._sums = [squared @ (self._members * half[:, None]) for half in self._halves()]

    def separates_all(self) -> bool:
        return self._weakest([(cluster,) for cluster in range(self._k)]).p_value <= LEVEL

    def distinct_groups(self, sizes: list[int], smallest: float) -> tuple[list[Group], Gap]:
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
                return groups, gap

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
        holds = np.array([np.isin(np.arange(self._k), group) for group in groups], float)
        sizes = np.maximum(holds @ self._members.sum(axis=0), 1)
        means = holds @ self._members.T @ sum(self._sums) @ holds.T / np.outer(sizes, sizes)
        apart = means - (means.diagonal() + means.diagonal()[:, None]) / 2
        firsts, seconds = np.triu_indices(len(groups), 1)
        order = np.argsort(apart[firsts, seconds], kind="stable")
        return [(groups[firsts[at]], groups[seconds[at]]) for at in order]

    def _test(self, first: Group, second: Group) -> Gap:
        """Each half is placed by the centres of the other.

        Centres that were fitted to the same patients would make a gap of their own in long series.
        """
        in_first, in_second = self._in(first), self._in(second)
        if (
            min((side & half).sum() for side in (in_first, in_second) for half in self._halves())
            < 2
        ):
            return Gap((first, second))
        position = np.empty(len(self._labels))
        for half, sums in zip(self._halves(), self._sums, strict=True):
            score = sums[:, first].sum(axis=1) / (in_first & half).sum()
            score -= sums[:, second].sum(axis=1) / (in_second & half).sum()
            start, end = score[in_first & ~half].mean(), score[in_second & ~half].mean()
            if end <= start:  # the other half's centres do not even tell the clusters apart
                return Gap((first, second))
            position[~half] = (score[~half] - start) / (end - start)
        p_value = min(self._tries * dip_p_value(position[in_first | in_second]), 1)
        return Gap((first, second), p_value, (position[in_first], position[in_second]))

    def _in(self, group: Group) -> Bools:
        return np.asarray(self._members[:, group].any(axis=1))

    def _halves(self) -> tuple[Bools, Bools]:
        return self._in_first_half, ~self._in_first_half


def dip_p_value(positions: Floats) -> float:
    """One-sided: is there a place between 0 and 1 with fewer patients than at each of those?"""

    def weights(places: Floats) -> Floats:
        return np.asarray(np.maximum(1 - ((positions[:, None] - places) / REACH) ** 2, 0))

    at_ends = weights(np.array([0.0, 1.0]))[:, :, None]
    excess = at_ends - weights(BETWEEN)[:, None, :]  # by patient, end and place between
    variance = (excess**2).sum(axis=0) + (UNEVENNESS * at_ends.sum(axis=0)) ** 2
    z = (excess.sum(axis=0) - 0.5) / np.sqrt(np.maximum(variance, 1))  # corrected for continuity
    return float(ndtr(-z.min(axis=0).max()))


def _without_noise(squared: Floats, labels: Ints) -> Ints:
    """Leaving noise out would open a gap, so it counts with the cluster of the nearest member."""
    noise, members = labels < 0, labels >= 0
    if not noise.any() or not members.any():
        return np.maximum(labels, 0)
    labels = labels.copy()
    labels[noise] = labels[members][squared[np.ix_(noise, members)].argmin(axis=1)]
    return labels
