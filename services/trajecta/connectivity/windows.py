"""Correlations between regions in sliding windows. They do not depend on any label."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from trajecta.arrays import Floats, Ints, Singles, for_kernel
from trajecta.compiled import kernel
from trajecta.connectivity.options import WindowsSpec
from trajecta.control import Control, library_threads
from trajecta.errors import InputError, some

LARGEST_R = 1 - 1e-6  # keeps Fisher's z finite
SHORTEST_WINDOW = 30  # seconds, where no band says what the slowest signal is
BLOCK = 100_000  # correlations at once, which stay in the cache


class Windows(NamedTuple):
    values: Singles  # a row for each window, person after person
    rows: pd.DataFrame  # each one's `person`, `start` and `is_exemplar`
    static: Singles  # a row for each whole scan


def slide(
    courses: list[Floats], people: pd.DataFrame, spec: WindowsSpec, control: Control
) -> Windows:
    """Everyone's windows, which last equally many seconds whatever the TR."""
    tr, sizes = people["tr"].fillna(1).to_numpy(), window_sizes(people, spec)
    windows_of = correlator(people, spec)
    counts = (np.array([len(each) for each in courses]) - sizes) // spec.step + 1
    if (unfit := (counts < 1) | (sizes < 3)).any():
        named = some(people["participant"][unfit])
        raise InputError(
            f"For participant {named} a window is under 3 samples or over the scan.", field="window"
        )
    edges, firsts = math.comb(courses[0].shape[1], 2), np.cumsum(counts) - counts
    values, peaks = np.empty((counts.sum(), edges), np.float32), np.zeros(counts.sum(), bool)
    static = np.empty((len(people), edges), np.float32)

    def fill(at: int) -> None:
        scan = courses[at]
        own = windows_of(at, scan)
        values[firsts[at] : firsts[at] + counts[at]] = own
        peaks[firsts[at] + _exemplars(own)] = True
        static[at] = correlate(scan, np.ones(len(scan)), len(scan), 1, spec.fisher_z)

    with library_threads(1):
        control.map(fill, range(len(people)))
    person = np.repeat(np.arange(len(people)), counts)
    start = (np.arange(len(values)) - firsts[person]) * spec.step * tr[person]
    rows = pd.DataFrame({"person": person, "start": start, "is_exemplar": peaks})
    return Windows(values, rows, static)


def window_sizes(people: pd.DataFrame, spec: WindowsSpec) -> Ints:
    tr = people["tr"].fillna(1).to_numpy()
    return np.asarray(np.round((spec.window_seconds or spec.window * np.median(tr)) / tr), np.int64)


def correlator(people: pd.DataFrame, spec: WindowsSpec) -> Callable[[int, Floats], Singles]:
    """A function from a person's place and a scan at their TR to its windows."""
    tr, sizes = people["tr"].fillna(1).to_numpy(), window_sizes(people, spec)
    sigmas = spec.taper * np.median(tr) / tr
    return lambda at, scan: correlate(
        scan, taper(sizes[at], sigmas[at]), sizes[at], spec.step, spec.fisher_z
    )


def about_window(people: pd.DataFrame, spec: WindowsSpec) -> list[str]:
    """Under one cycle of the slowest signal, correlations swing by chance (Leonardi 2015)."""
    seconds, low = (window_sizes(people, spec) * people["tr"]).median(), spec.cleaning.band[0]
    if not seconds < (1 / low if low else SHORTEST_WINDOW):
        return []
    need = f"one cycle at {low:g} Hz" if low else f"{SHORTEST_WINDOW} s"
    return [f"Windows of {seconds:g} s are shorter than {need}, so correlations swing by chance."]


def taper(window: int, sigma: float) -> Floats:
    """A rectangle of `window` samples, blurred by a Gaussian that reaches out five sigmas."""
    reach = np.arange(-np.ceil(5 * sigma), np.ceil(5 * sigma) + 1)
    return np.convolve(np.ones(window), np.exp(-0.5 * (reach / (sigma or 1)) ** 2))


def correlate(courses: Floats, weights: Floats, window: int, step: int, fisher_z: bool) -> Singles:
    """A row for each window and a column for each pair of regions.

    It is a true weighted correlation, and nothing wraps around the scan's ends. A region that is
    constant in a window correlates 0 with all others.
    """
    margin, regions = (len(weights) - window) // 2, courses.shape[1]
    starts = np.arange(0, len(courses) - window + 1, step) - margin
    centred = for_kernel(courses - courses.mean(axis=0))
    floor = 1e-10 * np.abs(courses).max(axis=0)
    out = np.empty((len(starts), math.comb(regions, 2)), np.float32)
    size = 1 + BLOCK // regions**2
    for at in range(0, len(starts), size):
        unit = _unit_frames(centred, weights, starts[at : at + size], floor)
        block = out[at : at + size]
        # Without the copy numpy takes BLAS's symmetric product, which is slower at this size.
        _above_diagonals(unit.transpose(0, 2, 1) @ unit.copy(), block)
        if fisher_z:
            block.clip(-LARGEST_R, LARGEST_R, out=block)
            block[:] = 0.5 * np.log((1 + block) / (1 - block))  # arctanh is several times slower
    return out


@kernel
def _unit_frames(courses: Floats, weights: Floats, starts: Ints, floor: Floats) -> Singles:
    """Each window's samples, scaled so that the product of two columns is their correlation."""
    samples, regions = courses.shape
    out = np.zeros((len(starts), len(weights), regions), np.float32)
    for window, start in enumerate(starts):
        first, last = max(0, -start), min(len(weights), samples - start)
        frame, unit = courses[start + first : start + last], out[window, first:last]
        shares = weights[first:last] / weights[first:last].sum()
        mean, scale = np.zeros(regions), np.zeros(regions)
        for t, share in enumerate(shares):
            for region in range(regions):
                mean[region] += share * frame[t, region]
        for t, share in enumerate(shares):
            for region in range(regions):
                scale[region] += share * (frame[t, region] - mean[region]) ** 2
        for region in range(regions):
            spread = np.sqrt(scale[region])
            scale[region] = 1 / spread if spread > floor[region] else 0
        for t, share in enumerate(shares):
            root = np.sqrt(share)
            for region in range(regions):
                unit[t, region] = (frame[t, region] - mean[region]) * root * scale[region]
    return out


@kernel
def _above_diagonals(squares: Singles, out: Singles) -> None:
    for at, square in enumerate(squares):
        done = 0
        for row in range(len(square)):
            source, target = square[row, row + 1 :], out[at, done:]
            for column in range(len(source)):
                target[column] = source[column]
            done += len(source)


def _exemplars(windows: Singles) -> Ints:
    """The windows at which the spread across edges peaks; at least one."""
    spread = windows.std(axis=1)
    peaks = 1 + np.flatnonzero((spread[1:-1] > spread[:-2]) & (spread[1:-1] > spread[2:]))
    return peaks if len(peaks) else spread.argmax(keepdims=True)
