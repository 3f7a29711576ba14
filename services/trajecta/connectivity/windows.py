"""Correlations between regions in sliding windows. They do not depend on any label."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats, Ints, Singles, draw, for_kernel
from trajecta.compiled import kernel
from trajecta.connectivity import lasso
from trajecta.connectivity.options import WindowsSpec
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.study import Study
from trajecta.control import Control, library_threads
from trajecta.errors import InputError, some

LARGEST_R = 1 - 1e-6  # keeps Fisher's z finite
SHORTEST_WINDOW = 30  # seconds, where no band says what the slowest signal is
LEAST_KEPT = 0.8  # of a window's samples
BLOCK = 100_000  # correlations at once, which stay in the cache
TRIED_WINDOWS = 10  # for the lasso's penalty


@dataclass(frozen=True)
class Window:
    """How one recording's windows are made. Lengths are in its samples."""

    size: int
    sigma: float = 0
    step: int = 1
    fisher_z: bool = False
    penalty: float = 0  # of the graphical lasso

    def starts(self, kept: Bools) -> Ints:
        """Of the windows of one run that are not mostly censored."""
        starts, so_far = np.arange(0, len(kept) - self.size + 1, self.step), np.cumsum([0, *kept])
        return np.asarray(
            starts[so_far[starts + self.size] - so_far[starts] >= LEAST_KEPT * self.size]
        )

    def slide(self, recording: Recording) -> Singles:
        """A row for each window and a column for each pair of regions."""
        runs, regions = recording.runs(), recording.values.shape[1]
        starts = [self.starts(run.kept) for run in runs]
        out = np.empty((sum(map(len, starts)), math.comb(regions, 2)), np.float32)
        done, weights = 0, np.zeros((regions, regions))
        for run, own in zip(runs, starts, strict=True):
            for squares in self.squares(run, own):
                if self.penalty:
                    lasso.regularise(squares, self.penalty, weights)
                _above_diagonals(squares, block := out[done : (done := done + len(squares))])
                if self.fisher_z:
                    block[:] = fisher_z(block)
        return out

    def squares(self, run: Recording, starts: Ints) -> Iterator[Singles]:
        """The matrices of these windows, a few at a time.

        It is a true weighted correlation, and nothing wraps around the run's ends. A region that is
        constant in a window correlates 0 with all others.
        """
        weights, courses = taper(self.size, self.sigma), run.values
        centred = for_kernel(courses - courses.mean(axis=0))
        floor = 1e-10 * np.abs(courses).max(axis=0)
        firsts, size = starts - (len(weights) - self.size) // 2, 1 + BLOCK // courses.shape[1] ** 2
        for at in range(0, len(firsts), size):
            unit = _unit_frames(
                centred, run.kept.astype(np.float64), weights, firsts[at : at + size], floor
            )
            # Without the copy numpy takes BLAS's symmetric product, which is slower at this size.
            yield unit.transpose(0, 2, 1) @ unit.copy()

    def best_penalty(self, recording: Recording, seed: int) -> float:
        run = max(recording.runs(), key=lambda each: len(self.starts(each.kept)))
        tried = self.squares(run, draw(self.starts(run.kept), TRIED_WINDOWS, seed))
        return lasso.best_penalty(np.concatenate(list(tried)), recording.correlations())


def fisher_z(r: Singles) -> Singles:
    r = r.clip(-LARGEST_R, LARGEST_R)
    return np.asarray(0.5 * np.log((1 + r) / (1 - r)))  # arctanh is several times slower


def windows_for(scans: pd.DataFrame, spec: WindowsSpec) -> list[Window]:
    """Everyone's last equally many seconds, whatever their TR."""
    tr = scans["tr"].fillna(1).to_numpy()
    sizes = np.round((spec.window_seconds or spec.window * np.median(tr)) / tr).astype(int)
    sigmas = spec.taper * np.median(tr) / tr
    return [
        Window(*each, spec.step, spec.fisher_z)
        for each in zip(sizes.tolist(), sigmas.tolist(), strict=True)
    ]


def plan_windows(
    study: Study[Recording], spec: WindowsSpec
) -> tuple[Study[Recording], list[Window]]:
    """The scans that have a window, and how those of each session are made."""
    pairs = list(zip(windows_for(study.scans, spec), study.data, strict=True))
    fits = pd.Series([3 <= window.size <= len(scan.kept) for window, scan in pairs])
    if (unfit := ~fits.groupby(study.place).transform("any")).any():
        raise InputError(
            f"For participant {some(study.scans['name'][unfit])} a window is under 3 samples or "
            "over the scan.",
            field="window",
        )
    by_tr = {tr: window for tr, (window, _) in zip(study.scans["tr"].fillna(1), pairs, strict=True)}
    has_none = [not len(window.starts(scan.kept)) for window, scan in pairs]
    study = study.without(has_none, "censored", "without a whole window that is mostly uncensored")
    return study, [by_tr[tr] for tr in study.people["tr"].fillna(1)]


def with_lasso(
    windows: list[Window], recordings: list[Recording], spec: WindowsSpec, control: Control
) -> list[Window]:
    def penalised(at: int) -> Window:
        is_auto = spec.lasso == "auto"
        penalty = windows[at].best_penalty(recordings[at], spec.seed) if is_auto else spec.lasso
        return replace(windows[at], penalty=float(penalty or 0))

    with library_threads(1):
        return control.map(penalised, range(len(windows)))


def slide(
    windows: list[Window], recordings: list[Recording], tr: Floats, control: Control
) -> tuple[Singles, pd.DataFrame]:
    """Everyone's windows after each other, and their index with `is_exemplar`."""
    pairs = list(zip(windows, recordings, strict=True))
    index = index_of(
        [[w.starts(run.kept) for run in each.runs()] for w, each in pairs],
        recordings,
        tr,
        windows[0].step,
    )
    bounds = np.searchsorted(index["person"], np.arange(len(pairs) + 1))
    values = np.empty((len(index), math.comb(recordings[0].values.shape[1], 2)), np.float32)
    peaks = np.zeros(len(index), bool)

    def fill(at: int) -> None:
        values[bounds[at] : bounds[at + 1]] = own = windows[at].slide(recordings[at])
        peaks[bounds[at] + _exemplars(own)] = True

    with library_threads(1):
        control.map(fill, range(len(pairs)))
    return values, index.assign(is_exemplar=peaks)


def index_of(
    starts: list[list[Ints]], recordings: list[Recording], tr: Floats, step: int
) -> pd.DataFrame:
    """For windows or samples at these places of each run: their `person` and `run`, their `start`
    in time, and whether each `follows` the one before without a break.
    """
    parts = []
    for person, (places, recording) in enumerate(zip(starts, recordings, strict=True)):
        for run, own in enumerate(places):
            start = (own + np.searchsorted(recording.run, run)) * tr[person]
            follows = np.diff(own, prepend=-2 * step) == step
            parts.append((np.full(len(own), person), np.full(len(own), run), start, follows))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(dict(zip(["person", "run", "start", "follows"], columns, strict=True)))


def about_window(people: pd.DataFrame, spec: WindowsSpec) -> list[str]:
    """Under one cycle of the slowest signal, correlations swing by chance (Leonardi 2015)."""
    sizes = [each.size for each in windows_for(people, spec)]
    seconds, low = (people["tr"] * sizes).median(), spec.cleaning.band[0]
    if not seconds < (1 / low if low else SHORTEST_WINDOW):
        return []
    need = f"one cycle at {low:g} Hz" if low else f"{SHORTEST_WINDOW} s"
    return [f"Windows of {seconds:g} s are shorter than {need}, so correlations swing by chance."]


def taper(window: int, sigma: float) -> Floats:
    """A rectangle of `window` samples, blurred by a Gaussian that reaches out five sigmas."""
    reach = np.arange(-np.ceil(5 * sigma), np.ceil(5 * sigma) + 1)
    return np.convolve(np.ones(window), np.exp(-0.5 * (reach / (sigma or 1)) ** 2))


@kernel
def _unit_frames(
    courses: Floats, kept: Floats, weights: Floats, starts: Ints, floor: Floats
) -> Singles:
    """Each window's samples, scaled so that the product of two columns is their correlation."""
    samples, regions = courses.shape
    out = np.zeros((len(starts), len(weights), regions), np.float32)
    for window, start in enumerate(starts):
        first, last = max(0, -start), min(len(weights), samples - start)
        frame, unit = courses[start + first : start + last], out[window, first:last]
        shares = weights[first:last] * kept[start + first : start + last]
        shares /= shares.sum()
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
