"""Hoeffding's Φ² in its small-sample form (Gaißer, Ruppert and Schmid 2010), a series per lane.

With K(a, b) the number of samples of rank at most a in x and b in y, Φ² is the sum of
(n K - a b)², scaled so that a monotone relation gives 1. That sum is a weighted sum of
max(rank j, rank k) over pairs of y's samples, whose weights come from x alone.

Tied samples share their ranks evenly, so K is its mean over all ways to break the ties. Φ² then
stays within 0 and 1, and is 0 for a constant.
"""

import numpy as np
from numpy.typing import ArrayLike

from trajecta.arrays import Floats, for_kernel
from trajecta.compiled import kernel
from trajecta.distance.lanes import (
    LANES,
    aligned_zeros,
    is_less,
    load,
    minimum,
    multiply_add,
    pointer_at,
    registers,
    splat,
    store,
)
from trajecta.errors import InputError

LONGEST = 5000


def hoeffding_phi2(x: ArrayLike, ys: ArrayLike) -> Floats:
    """The dependence of `x`, of shape (n,), with each row of `ys`, of shape (m, n)."""
    x, ys = for_kernel(x), for_kernel(ys)
    if x.ndim != 1 or ys.shape[1:] != x.shape or len(x) < 2:
        raise InputError("x must have shape (n,) and ys (m, n), with n at least 2.")
    if np.isnan(x.min()) or np.isnan(ys.min(initial=0)):
        raise InputError("A value is missing.")
    return np.asarray(in_windows(x[None], ys[None])[0])


def in_windows(x: Floats, ys: Floats) -> Floats:
    """(windows, n) and (windows, m, n) give (windows, m)."""
    if (n := x.shape[1]) > LONGEST:
        raise InputError(f"Hoeffding's measure takes up to {LONGEST:,} samples.")
    below = (x[:, None, :] < x[:, :, None]).sum(axis=2, keepdims=True)
    tied = (x[:, None, :] == x[:, :, None]).sum(axis=2, keepdims=True)
    ranks = np.arange(1, n + 1)
    counted = np.clip((ranks - below) / tied, 0, 1) - ranks / n
    weights = counted @ counted.transpose(0, 2, 1) * (180 / ((n**2 - 1) * (2 * n**2 + 7)))
    out = np.empty(ys.shape[:2])
    _weigh(weights, for_kernel(ys), aligned_zeros(2 * n + 4), out)
    return np.clip(out, 0, 1)


@kernel
def _weigh(weights: Floats, ys: Floats, scratch: Floats, out: Floats) -> None:
    windows, m, n = ys.shape
    values = pointer_at(scratch.ctypes.data, 0)
    above = pointer_at(scratch.ctypes.data, n * LANES)  # how many samples are larger
    totals = pointer_at(scratch.ctypes.data, 2 * n * LANES)
    counts = registers()
    for window in range(windows):
        weight = pointer_at(weights.ctypes.data, window * n * n)
        for block in range(0, m, LANES):
            lanes = min(LANES, m - block)
            source = pointer_at(ys.ctypes.data, (window * m + block) * n)
            for lane in range(lanes):
                for j in range(n):
                    values[j * LANES + lane] = source[lane * n + j]
            total, unequal = splat(0.0), splat(0.0)
            for j in range(0, n, 4):  # four at a time, so that no sum waits for itself
                for r in range(4):
                    store(counts, r, splat(0.0))
                for k in range(n):
                    for r in range(4):
                        larger = is_less(load(values, j + r), load(values, k))
                        store(counts, r, load(counts, r) + larger)
                for r in range(4):
                    store(above, j + r, load(counts, r))
            for j in range(n):
                count, part = load(above, j), splat(0.0)
                for k in range(j):
                    part = multiply_add(
                        minimum(count, load(above, k)), splat(weight[j * n + k]), part
                    )
                total = total + multiply_add(count, splat(weight[j * n + j]), part + part)
                unequal = unequal + count
            store(totals, 0, total)
            store(totals, 1, unequal)
            for lane in range(lanes):
                has_ties = totals[LANES + lane] < n * (n - 1) // 2
                series = ys[window, block + lane]
                out[window, block + lane] = (
                    _with_ties(weights[window], series) if has_ties else totals[lane]
                )


@kernel
def _with_ties(weights: Floats, y: Floats) -> float:
    n, total = len(y), 0.0
    above, tied = np.zeros(n), np.zeros(n)
    for j in range(n):
        for k in range(n):
            above[j] += (y[k] > y[j]) + (y[k] == y[j]) / 2
            tied[j] += y[k] == y[j]
    for j in range(n):
        for k in range(n):
            shortfall = (tied[j] ** 2 - 1) / (6 * tied[j]) if y[j] == y[k] else 0.0
            total += weights[j, k] * (min(above[j], above[k]) - shortfall)
    return total
