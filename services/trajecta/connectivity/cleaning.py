"""Optional cleaning of time courses: first volumes, confounds, band-pass, spikes, in that order."""

import numpy as np

from trajecta.arrays import Floats
from trajecta.connectivity.despike import despike, thresholds_for
from trajecta.connectivity.spec import Cleaning


def clean(courses: Floats, confounds: Floats, tr: float, options: Cleaning) -> Floats:
    """Columns are series, and each keeps its mean."""
    courses, confounds = courses[options.drop_volumes :], confounds[options.drop_volumes :]
    level, constant = courses.mean(axis=0), np.ptp(courses, axis=0) == 0
    signal = courses - level
    if confounds.size:
        design = np.column_stack(
            [np.linspace(-1, 1, len(signal)), confounds - confounds.mean(axis=0)]
        )
        design /= np.maximum(np.abs(design).max(axis=0), 1e-300)
        signal = signal - design @ np.linalg.lstsq(design, signal)[0]
    if options.band_pass:
        padded = 2 ** int(np.ceil(np.log2(len(signal))))
        frequencies, (low, high) = np.fft.rfftfreq(padded, tr)[:, None], options.band_pass
        spectrum = np.fft.rfft(signal, padded, axis=0) * (
            (frequencies >= low) & (frequencies <= high)
        )
        signal = np.fft.irfft(spectrum, padded, axis=0)[: len(signal)]
    if options.despike:
        signal = despike(signal, thresholds_for(signal + level))
    return np.asarray(np.where(constant, 0, signal) + level)
