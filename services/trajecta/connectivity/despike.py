"""Wavelet despiking (Patel et al. 2014): chains of large coefficients across scales are removed."""

import math

import numpy as np

from trajecta.arrays import Floats, for_kernel
from trajecta.compiled import inlined, kernel

THRESHOLD = 10.0  # for raw intensities near 1000, that is 1% of the signal
ROBUST_THRESHOLD = 3.5  # robust standard deviations, for signals whose level has been removed
_SMOOTH = np.array([1 + 3**0.5, 3 + 3**0.5, 3 - 3**0.5, 1 - 3**0.5]) / 8  # Daubechies' four taps
_DETAIL = _SMOOTH[::-1] * [1, -1, 1, -1]


def thresholds_for(courses: Floats) -> Floats:
    """A threshold for each column that follows its scale: a fixed one would miss z-scores."""
    level = np.median(courses, axis=0)
    spread = 1.4826 * np.median(np.abs(courses - level), axis=0)
    is_raw = level > 10 * spread
    # A coefficient of the first level has about 0.7 of white noise's standard deviation.
    return np.where(is_raw, THRESHOLD * level / 1000, 0.7 * ROBUST_THRESHOLD * spread)


def despike(courses: Floats, thresholds: Floats) -> Floats:
    """Columns are series, of five samples or more."""
    series = for_kernel(courses.T.copy())
    _despike(series, for_kernel(thresholds), math.ceil(math.log2(len(courses))) - 1)
    return series.T


@inlined
def _filter(taps: Floats, signal: Floats, stride: int, out: Floats) -> None:
    """Add the circular convolution to `out`. A negative stride gives the inverse's direction."""
    n = len(signal)
    for tap in range(4):
        shift, weight = (tap * stride) % n, taps[tap]
        late, early = out[shift:], signal[n - shift :]
        for t in range(n - shift):
            late[t] += weight * signal[t]
        for t in range(shift):
            out[t] += weight * early[t]


@inlined
def _is_near(marks: np.ndarray, level: int, t: int, sign: int, own_level: int) -> bool:
    if not 0 <= level < len(marks):
        return False
    for step in range(-2, 3):
        if marks[level, (t + step) % marks.shape[1]] == sign and (step or level != own_level):
            return True
    return False


@kernel
def _despike(series: Floats, thresholds: Floats, levels: int) -> None:
    """In place. The transform is linear, so only the spikes are transformed back and subtracted."""
    length = series.shape[1]
    n = 2 * length
    for row, threshold in enumerate(thresholds):
        smooth = np.concatenate((series[row], series[row, ::-1].copy()))
        details, marks = np.zeros((levels, n)), np.zeros((levels, n), np.int8)
        for level in range(levels):
            coarser, detail, delay = np.zeros(n), details[level], 3 * 2**level - 1
            _filter(_DETAIL, smooth, 2**level, detail)
            _filter(_SMOOTH, smooth, 2**level, coarser)
            smooth = coarser
            for t in range(n):
                if abs(detail[t]) > threshold:
                    sign, lowest, highest = 1 if detail[t] > 0 else -1, np.inf, 0.0
                    for step in range(-2, 3):
                        value = sign * detail[(t + step) % n]
                        lowest, highest = min(lowest, value), max(highest, value)
                    if abs(detail[t]) >= highest / 2 or lowest >= 0:
                        marks[level, (t - delay) % n] = sign

        spikes, any_spike = np.zeros((levels, n)), False
        for level in range(levels):
            for t in range(n):
                sign = marks[level, t]
                if sign == 0:
                    continue
                confirmed = _is_near(marks, level - 1, t, sign, level)
                for other in range(level, level + 2 * (level != 1)):
                    confirmed = confirmed or _is_near(marks, other, t, sign, level)
                if confirmed:
                    at = (t + 3 * 2**level - 1) % n
                    spikes[level, at], any_spike = details[level, at], True
                elif level == 1:
                    marks[level, t] = 0  # the second level supports others only where confirmed
        removed = np.zeros(n)
        for level in range(levels - 1 if any_spike else -1, -1, -1):
            finer = np.zeros(n)
            _filter(_DETAIL, spikes[level], -(2**level), finer)
            _filter(_SMOOTH, removed, -(2**level), finer)
            removed = finer
        for t in range(length):
            series[row, t] -= removed[t]
