"""DTW distances between many series, cut into tiles for threads and for cancellation."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from trajecta.arrays import Floats, Ints
from trajecta.control import Control
from trajecta.distance.condensed import row_start
from trajecta.distance.kernel import fill_tile, scratch_vectors
from trajecta.distance.lanes import LANES, aligned_zeros
from trajecta.distance.series import Series, pack
from trajecta.errors import InputError

# The size of a tile in cells times channels: about 1 ms to 50 ms of work.
SMALLEST_TILE, LARGEST_TILE = 5e6, 2e8
PACKED_VALUES = 40_000  # of a tile's targets, so that they stay in the second-level cache


def dtw_distances(
    series: ArrayLike | Sequence[ArrayLike], radius: int | None = None, threads: int | None = None
) -> Floats:
    """DTW distances between all pairs, in the condensed order of SciPy's `pdist`.

    `series` is an array of shape (n, length) or (n, length, channels), or a list of series of
    any lengths. `radius` allows |i - j| <= radius, widened by the difference in length; None
    means no band. The result takes 4 n² bytes.
    """
    if radius is not None and (radius < 0 or radius != int(radius)):
        raise InputError("The radius must be a whole number from 0, or None.", field="radius")
    if threads is not None and threads < 1:
        raise InputError("There must be at least one thread.", field="threads")
    return pairwise(pack(series), radius, Control() if threads is None else Control(threads))


def pairwise(
    series: Series, radius: int | None, control: Control, rows: range | None = None
) -> Floats:
    """The condensed matrix, or the stretch of it that holds `rows`."""
    n = len(series)
    rows = range(n) if rows is None else rows
    numbers = np.arange(rows.start, rows.stop)
    origin = row_start(n, rows.start)
    out = np.empty(row_start(n, rows.stop) - origin)
    queries = Series(series.values, series.offsets[rows.start : rows.stop + 1])
    out_offsets = row_start(n, numbers) - origin - numbers - 1
    _fill(queries, series, radius, numbers + 1, out_offsets, out, control)
    return out


def cross(queries: Series, targets: Series, radius: int | None, control: Control) -> Floats:
    """The distance from each query (rows) to each target (columns)."""
    out = np.empty((len(queries), len(targets)))
    out_offsets = np.arange(len(queries)) * len(targets)
    _fill(queries, targets, radius, np.zeros_like(out_offsets), out_offsets, out.ravel(), control)
    return out


def pair_cost(series: Series, radius: int | None) -> float:
    """Roughly the cells times channels of one pair."""
    lengths = series.lengths
    length = float(lengths.mean())
    width = length if radius is None else min(length, 2 * radius + 4 + float(lengths.std()))
    return length * width * series.channels


def _fill(
    queries: Series,
    targets: Series,
    radius: int | None,
    wanted_from: Ints,
    out_offsets: Ints,
    out: Floats,
    control: Control,
) -> None:
    if out.size == 0:
        return
    lengths = targets.lengths
    longest = int(max(lengths.max(), queries.lengths.max()))
    band = longest if radius is None else int(min(radius, longest))
    cost = pair_cost(targets, radius)
    pairs = np.clip(out.size * cost / (16 * control.threads), SMALLEST_TILE, LARGEST_TILE) / cost
    # Each tile packs its targets anew, which pays only if enough queries then use them.
    least_rows = 1 + int(512 / lengths.mean())
    width = min(pairs / least_rows, PACKED_VALUES / (lengths.mean() * targets.channels))
    width = min(len(targets), LANES * math.ceil(width / LANES))
    height = math.ceil(pairs / width)

    def fill(corner: tuple[int, int]) -> None:
        top, left = corner
        by_length = left + np.argsort(lengths[left : left + width], kind="stable")
        fill_tile(
            queries.values,
            queries.offsets[top : top + height + 1],
            targets.values,
            targets.offsets,
            by_length,
            band,
            wanted_from[top : top + height],
            out_offsets[top : top + height],
            out,
            aligned_zeros(scratch_vectors(lengths[by_length], longest, targets.channels)),
            longest,
        )

    corners = [
        (top, left)
        for top in range(0, len(queries), height)
        for left in range(wanted_from[top], len(targets), width)
    ]
    control.map(fill, corners)
