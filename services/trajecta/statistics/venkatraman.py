"""Permutation tests of whether two ROC curves differ (Venkatraman and Begg 1996; Venkatraman 2000).

Tied scores are put in random order, or the order of the rows would show as a difference. Paired
scores get the same order, so that equal curves do not differ.
"""

import numpy as np

from trajecta.arrays import Bools, Floats

PERMUTATIONS = 999

Sample = tuple[Bools, Floats]  # who is a case, and the scores


def paired_statistic(is_case: Bools, first: Floats, second: Floats) -> Floats:
    """The summed difference in errors over all thresholds; scores may have a row per draw."""
    a, b = (is_case[np.argsort(scores, kind="stable")] for scores in (first, second))
    return np.asarray(2 * np.abs(a.cumsum(axis=-1) - b.cumsum(axis=-1)).sum(axis=-1), np.float64)


def paired(
    is_case: Bools,
    first: Floats,
    second: Floats,
    rng: np.random.Generator,
    draws: int = PERMUTATIONS,
) -> float:
    order = rng.random(len(first))
    ranks = np.array([_ranks(first, order), _ranks(second, order)])[:, None]
    swapped = np.where(rng.random((draws, len(is_case))) < 0.5, ranks, ranks[::-1])
    shuffled = paired_statistic(is_case, *(swapped + rng.random(swapped.shape) / 2))
    return float(((shuffled >= paired_statistic(is_case, *ranks)).sum() + 1) / (draws + 1))


def unpaired_statistic(first: Sample, second: Sample) -> float:
    """The area between the two curves of error against threshold, at one share of cases."""
    share, curves = np.concatenate([first[0], second[0]]).mean(), []
    for is_case, scores in (first, second):
        ordered = is_case[np.argsort(scores, kind="stable")]
        cases = share * np.cumsum(ordered) / ordered.sum()
        controls = np.cumsum(~ordered) / (~ordered).sum()
        curves.append((cases + (1 - share) * controls, cases + (1 - share) * (1 - controls)))
    grid = np.union1d(curves[0][0], curves[1][0])
    grid = grid[grid >= max(curves[0][0][0], curves[1][0][0])]
    gaps = np.interp(grid, *curves[0]) - np.interp(grid, *curves[1])
    return float(np.trapezoid(np.abs(gaps), grid))


def unpaired(
    first: Sample, second: Sample, rng: np.random.Generator, draws: int = PERMUTATIONS
) -> float:
    is_case, split = np.concatenate([first[0], second[0]]), len(first[0])
    # A score becomes its place in the mixture that the statistic uses, so that samples with other
    # sizes or shares of cases can be pooled.
    places, widths = [], []
    for cases, scores in (first, second):
        width = np.where(cases, is_case.mean() / cases.sum(), (1 - is_case.mean()) / (~cases).sum())
        rank = _ranks(scores, rng.random(len(scores)))
        places.append(np.cumsum(width[np.argsort(rank)])[rank] - width / 2)
        widths.append(width)
    pooled, width = np.concatenate(places), np.concatenate(widths)

    def statistic(scores: Floats) -> float:
        return unpaired_statistic((first[0], scores[:split]), (second[0], scores[split:]))

    observed, as_large = statistic(pooled), 0
    for _ in range(draws):
        scores = pooled + width * rng.uniform(-0.5, 0.5, len(pooled))
        for kind in (is_case, ~is_case):
            scores[kind] = rng.permutation(scores[kind])
        as_large += statistic(scores) >= observed - 1e-12
    return (as_large + 1) / (draws + 1)


def _ranks(scores: Floats, order_of_ties: Floats) -> np.ndarray:
    return np.argsort(np.lexsort((order_of_ties, scores)))
