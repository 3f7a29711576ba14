"""Hoeffding's Φ² in its small-sample form (Gaißer, Ruppert and Schmid 2010).

With K(a, b) the number of samples of rank at most a in x and b in y, Φ² is the sum of
(n K - a b)², scaled so that a monotone relation gives 1. Call the number of samples that lie above
both of two samples their overlap. Then that sum is n² times the sum, over all pairs, of the overlap
in x times the overlap in y, once the rows and columns of overlaps are centred.

Tied samples share their ranks evenly, so K is its mean over all ways to break the ties. Φ² then
stays within 0 and 1, and is 0 for a constant.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trajecta.arrays import Floats, Ints, Singles, for_kernel
from trajecta.compiled import inlined, kernel, reordered
from trajecta.errors import InputError

LONGEST = 5000
BLOCK = 256  # series at once, in the innermost loops, which LLVM turns into vector lanes
ROWS = 4  # samples per pass over a block

Counts = NDArray[np.int32]


def hoeffding_phi2(x: ArrayLike, ys: ArrayLike) -> Floats:
    """Hoeffding's Φ²: near 0 for independent series, and 1 for two that rise together.

    Parameters
    ----------
    x : array of shape (n,)
    ys : array of shape (m, n)

    Returns
    -------
    array of shape (m,)
        The dependence of `x` with each row of `ys`.

    Examples
    --------
    >>> hoeffding_phi2([1, 2, 3, 4, 5], [[1, 4, 9, 16, 25], [7, 7, 7, 7, 7]]).round(2)
    array([1., 0.])
    """
    x, ys = for_kernel(x), for_kernel(ys)
    if x.ndim != 1 or ys.shape[1:] != x.shape or len(x) < 2:
        raise InputError("x must have shape (n,) and ys (m, n), with n at least 2.")
    found: Floats = in_windows(x[None], ys[None])[0]
    if np.isnan(x).any() or np.isnan(found).any():
        raise InputError("A value is missing.")
    return found


def in_windows(x: Floats, ys: Floats) -> Floats:
    """(windows, n) and (windows, m, n) give (windows, m). A row of `ys` with a NaN gives NaN."""
    if (n := x.shape[1]) > LONGEST:
        raise InputError(f"Hoeffding's measure takes up to {LONGEST:,} samples.")
    x, ys = for_kernel(x), for_kernel(ys)
    sums = _sums_without_ties(x, np.argsort(-x), ys)
    _fill_sums_with_ties(x, ys, sums)
    sums *= 180 / ((n**2 - 1) * (2 * n**2 + 7))
    return sums.clip(0, 1, out=sums)


@kernel
def _sums_without_ties(x: Floats, falling: Ints, ys: Floats) -> Floats:
    """NaN where there may be a tie. `falling` sorts each window of `x` from the top down.

    Ranks are counted in float32, which doubles the lanes. Rounding can tie two samples but never
    swap them, so the ranks are exact wherever they add up to those of distinct samples.
    """
    windows, m, n = ys.shape
    sums = np.full((windows, m), np.nan)
    # The last pass runs over the end, into rows that add nothing.
    values = np.full((n + ROWS, BLOCK), -np.inf, np.float32)
    above = np.zeros((n + ROWS, BLOCK), np.int32)
    for window, order in enumerate(falling):
        if not np.diff(x[window][order]).all():
            continue
        for start in range(0, m, BLOCK):
            block = ys[window, start : start + BLOCK]
            for lane in range(len(block)):
                level = block[lane, 0]  # taken off so that fewer samples round to one value
                for j in range(n):
                    values[j, lane] = block[lane, np.uintp(order[j])] - level
            _count_above(values, n, len(block), above)
            _sum_overlaps(above, n, sums[window, start : start + BLOCK])
    return sums


@inlined
def _count_above(values: Singles, n: int, lanes: int, above: Counts) -> None:
    for j in range(n):
        for k in range(0, n, ROWS):
            for lane in range(lanes):
                count = above[j, lane] if k else np.int32(0)
                for row in range(ROWS):
                    count = np.int32(count + (values[j, lane] < values[k + row, lane]))
                above[j, lane] = count


@reordered
def _sum_overlaps(above: Counts, n: int, sums: Floats) -> None:
    """The samples are sorted by x, so the overlap in x of sample j with any later one is j.

    The overlaps of a sample that has a others above it add up to a (n - 1/2 - a/2).
    """
    lanes = len(sums)
    later, counted = np.zeros(lanes, np.int32), np.zeros(lanes, np.int32)
    sums[:] = ((n - 1) * (2 * n - 1) / 6) ** 2
    for j in range(n):
        for k in range(j + 1, n, ROWS):
            for lane in range(lanes):
                total = later[lane]
                for row in range(ROWS):
                    total = np.int32(total + min(above[j, lane], above[k + row, lane]))
                later[lane] = total
        row_mean = j * (n - 0.5 - j / 2) / n
        linear = j - row_mean * (2 * n - 1)
        for lane in range(lanes):
            own = above[j, lane]
            sums[lane] += 2.0 * j * later[lane] + own * (linear + row_mean * own)
            later[lane], counted[lane] = 0, counted[lane] + own
    for lane in range(lanes):
        if counted[lane] < n * (n - 1) // 2:
            sums[lane] = np.nan


@kernel
def _fill_sums_with_ties(x: Floats, ys: Floats, sums: Floats) -> None:
    windows, m, n = ys.shape
    for window in range(windows):
        if not np.isnan(sums[window]).any():
            continue
        weights, overlaps = np.empty((n, n)), np.empty((n, n))
        _overlaps(x[window], weights)
        means = weights.sum(axis=1) / n
        weights -= means[:, None] + means - means.mean()
        for series in range(m):
            if np.isnan(sums[window, series]):
                _overlaps(ys[window, series], overlaps)
                sums[window, series] = _dot(weights.ravel(), overlaps.ravel())


@inlined
def _overlaps(series: Floats, out: Floats) -> None:
    """Up to a constant, which centring removes. A missing sample's row is NaN."""
    n = len(series)
    above, shortfall = np.empty(n), np.empty(n)
    for j in range(n):
        larger, tied = 0, 0
        for k in range(n):
            larger, tied = larger + (series[k] > series[j]), tied + (series[k] == series[j])
        above[j] = larger + tied / 2 if tied else np.nan
        shortfall[j] = (tied**2 - 1) / (6 * tied)
    for j in range(n):
        for k in range(n):
            lower = above[k] if above[k] < above[j] else above[j]
            out[j, k] = lower - (shortfall[j] if series[j] == series[k] else 0.0)


@reordered
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for at in range(len(a)):
        total += a[at] * b[at]
    return total
