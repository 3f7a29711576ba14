"""DTW barycentre averaging (Petitjean, Ketterlin and Gançarski 2011), a member per vector lane."""

import numpy as np

from trajecta.arrays import Floats, Ints, for_kernel
from trajecta.compiled import kernel
from trajecta.control import Control
from trajecta.lanes import (
    LANES,
    aligned_zeros,
    load,
    minimum,
    multiply_add,
    pointer_at,
    splat,
    store,
)
from trajecta.series import Series

LONGEST_SERIES = 2000  # a path needs the whole table: 8 × LANES × length² bytes for each thread


def improve_barycentre(
    centre: Floats, members: Series, radius: int | None, control: Control
) -> Floats:
    """Move each step of `centre` to the mean of the members' steps that DTW aligns with it."""
    centre, lengths = for_kernel(centre), members.lengths
    n, channels = centre.shape
    batches = []  # of one length, so that all lanes have the same band
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        size = 16 * max(1, int(2e5 / (n * length)))
        batches += np.split(alike, range(size, len(alike), size))

    def align(batch: Ints) -> Floats:
        m = int(lengths[batch[0]])
        sums = np.zeros((n, channels + 1))
        scratch = aligned_zeros(m * channels + (n + 1) * (m + 1))
        band = n + m if radius is None else min(radius, n + m)
        _add_aligned(centre, members.values, members.offsets[batch], m, band, scratch, sums)
        return sums

    sums = np.sum(control.map(align, batches), axis=0)
    return np.asarray(sums[:, :-1] / sums[:, -1:])


@kernel
def _add_aligned(
    centre: Floats, values: Floats, starts: Ints, m: int, radius: int, scratch: Floats, sums: Floats
) -> None:
    """Add each aligned step to its row of `sums`, whose last column counts them."""
    n, channels = centre.shape
    y = pointer_at(scratch.ctypes.data, 0)
    table = pointer_at(scratch.ctypes.data, LANES * m * channels)
    for cell in range(1, (n + 1) * (m + 1)):
        store(table, cell, splat(np.inf))
    for block in range(0, len(starts), LANES):
        lanes = min(LANES, len(starts) - block)
        for lane in range(lanes):
            source = pointer_at(values.ctypes.data, channels * starts[block + lane])
            for at in range(m * channels):
                y[at * LANES + lane] = source[at]
        for i in range(n):
            above, left = i * (m + 1), splat(np.inf)
            for j in range(
                max(0, i + min(0, m - n) - radius), min(m, i + max(0, m - n) + radius + 1)
            ):
                cost = splat(0.0)
                for c in range(channels):
                    gap = load(y, j * channels + c) - splat(centre[i, c])
                    cost = multiply_add(gap, gap, cost)
                left = cost + minimum(
                    minimum(load(table, above + j), load(table, above + j + 1)), left
                )
                store(table, above + m + j + 2, left)
        for lane in range(lanes):
            i, j = n - 1, m - 1
            while i >= 0:
                for c in range(channels):
                    sums[i, c] += y[(j * channels + c) * LANES + lane]
                sums[i, channels] += 1
                corner = (i * (m + 1) + j) * LANES + lane
                diagonal, up = table[corner], table[corner + LANES]
                sideways = table[corner + (m + 1) * LANES]
                if diagonal <= min(up, sideways):
                    i, j = i - 1, j - 1
                elif up <= sideways:
                    i -= 1
                else:
                    j -= 1
