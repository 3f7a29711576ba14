"""The shape-based distance, and the average of k-Shape (Paparrizos and Gravano 2015)."""

import math
from typing import NamedTuple, Self

import numpy as np
lazy from scipy import fft

from trajecta.arrays import Floats, Ints
from trajecta.compiled import kernel, reordered
from trajecta.control import Control
from trajecta.distances.elastic import ElasticDistance
from trajecta.series import Series

CACHED = 40_000  # correlations that are computed at once
ROUNDING = 1e-13  # of the Fourier transform, so that equal shapes are at 0
MOST_STEPS, TOLERANCE = 100, 1e-6  # of the search for an eigenvector


class SBD(ElasticDistance):
    """One minus the highest correlation at any shift. Level and scale do not count.

    It is the mean over the channels, each of which has its own shift. A constant has no shape: it
    is at 0 from other constants, and at 1 from all else.
    """

    name = "sbd"
    title = "shape-based distances"
    is_squared = ignores_size = True
    most_rows = 16

    def for_length(self, length: float) -> Self:
        return self.model_copy(update={"radius": None}) if self.radius == "auto" else self

    def cost(self, length: float, channels: int, length_sd: float = 0) -> float:
        return 5 * (length + length_sd) * math.log2(2 + length) * channels

    def cross(self, queries: Series, targets: Series, control: Control) -> Floats:
        if len(targets) < len(queries):  # each query is a call
            return self.cross(targets, queries, control).T
        total = np.zeros((len(queries), len(targets)))
        for at, (x, y) in enumerate(zip(_shapes(queries), _shapes(targets), strict=True)):
            peaks, _ = _best_shifts(x, y, self.band, control.piece(at, queries.channels))
            total += np.where(
                (peaks > 1 - ROUNDING) | (x.is_flat[:, None] & y.is_flat), 0, 1 - peaks
            )
        return total / queries.channels

    def average(self, members: Series, start: Floats, control: Control) -> Floats:
        """The z-scores with the highest squared correlations with the shifted members."""
        channels = []
        for x, y in zip(_shapes(Series.from_stack(start[None])), _shapes(members), strict=True):
            shifts = _best_shifts(x, y, self.band, control, with_shifts=True)[1][0]
            aligned = _shifted(y.units.values[:, 0], y.units.offsets, shifts, len(start))
            aligned -= aligned.mean(axis=1, keepdims=True)
            channels.append(_leading_vector(aligned, x.units.values[:, 0]))
        return np.column_stack(channels) * math.sqrt(len(start))


class _Shapes(NamedTuple):
    """One channel of some series."""

    units: Series  # centred, and with squares that sum to 1
    is_flat: np.ndarray
    sizes: Ints  # of a transform that is long enough for every shift

    def spectra(self, chosen: Ints, size: int) -> np.ndarray:
        def transform() -> np.ndarray:
            part = self.units.take(chosen)
            return np.asarray(fft.rfft(_shifted(part.values[:, 0], part.offsets, 0 * chosen, size)))

        is_all = len(chosen) == len(self.units) and size == self.sizes.max()
        return self.units.derived("spectra", transform) if is_all else transform()


def _shapes(series: Series) -> list[_Shapes]:
    def compute() -> list[_Shapes]:
        lengths, places = np.unique(series.lengths, return_inverse=True)
        sizes = np.array([fft.next_fast_len(2 * each - 1, real=True) for each in lengths.tolist()])
        centred, spreads = series.centred()
        norms = np.where(spreads, spreads, np.inf) * np.sqrt(series.lengths)[:, None]
        units = Series(centred / np.repeat(norms, series.lengths, axis=0), series.offsets)
        channels = zip(units.each_channel(), spreads.T, strict=True)
        return [_Shapes(each, spread == 0, sizes[places]) for each, spread in channels]

    return series.derived(SBD, compute)


@kernel
def _shifted(values: Floats, offsets: Ints, shifts: Ints, length: int) -> Floats:
    """A row for each series, from its point `shifts[row]` on. Beyond its ends it is 0."""
    rows = np.zeros((len(shifts), length))
    for row, shift in enumerate(shifts):
        for step in range(max(0, -shift), min(length, offsets[row + 1] - offsets[row] - shift)):
            rows[row, step] = values[offsets[row] + shift + step]
    return rows


def _best_shifts(
    x: _Shapes, y: _Shapes, radius: int | None, control: Control, with_shifts: bool = False
) -> tuple[Floats, Ints]:
    """For each of x (rows) and of y (columns), the highest correlation, and y's lag there."""
    peaks = np.empty((len(x.units), len(y.units)))
    shifts = np.empty((len(x.units), len(y.units) * with_shifts), np.int64)

    def correlate(rows: Ints, columns: Ints, size: int) -> None:
        ours, theirs = x.spectra(rows, size).conj(), y.spectra(columns, size)
        reach, width = size if radius is None else radius, 1 + CACHED // size

        def fill(at: int) -> None:
            for left in range(0, len(columns), width):
                products = fft.irfft(ours[at] * theirs[left : left + width], size, overwrite_x=True)
                n, row, part = x.units.lengths[rows[at]], rows[at], columns[left : left + width]
                _find_peaks(products, n, y.units.lengths, part, reach, peaks[row], shifts[row])

        is_small = len(columns) * size < 4 * CACHED  # Python would hold the threads up
        Control(1 if is_small else control.threads, control.silent().report).map(
            fill, range(len(rows))
        )

    # The longer of a pair decides the size of its transform.
    for size in np.union1d(x.sizes, y.sizes).tolist():
        for rows, columns in (
            (x.sizes == size, y.sizes <= size),
            (x.sizes < size, y.sizes == size),
        ):
            if rows.any() and columns.any():
                correlate(np.flatnonzero(rows), np.flatnonzero(columns), size)
    return peaks, shifts


@kernel
def _find_peaks(
    products: Floats, n: int, lengths: Ints, columns: Ints, radius: int, peaks: Floats, shifts: Ints
) -> None:
    """Negative shifts stand at the end of a row of `products`. `shifts` may be empty."""
    for at, column in enumerate(columns):
        m, row = lengths[column], products[at]
        first, stop = max(1 - n, min(0, m - n) - radius), min(m, max(0, m - n) + radius + 1)
        peaks[column] = best = _highest(row[:stop], _highest(row[len(row) + first :], -2.0))
        for shift in range(first, stop if len(shifts) else first):
            if row[shift] == best:
                shifts[column] = shift
                break


@reordered
def _highest(values: Floats, found: float) -> float:
    for at in range(len(values)):
        found = values[at] if values[at] > found else found
    return found


def _leading_vector(rows: Floats, start: Floats) -> Floats:
    """By power iteration, which keeps the sign of the start."""
    vector = start
    for _ in range(MOST_STEPS):
        before, vector = vector, (rows @ vector) @ rows
        vector /= np.linalg.norm(vector) or 1
        if vector @ before > 1 - TOLERANCE or not vector.any():
            break
    return vector
