"""Optional cleaning of time courses: first volumes, band-pass and confounds, spikes."""

import numpy as np

from trajecta.arrays import Floats
from trajecta.connectivity.despike import despike, thresholds_for
from trajecta.connectivity.options import Cleaning, no_frequency


def clean(courses: Floats, confounds: Floats, tr: float, options: Cleaning) -> Floats:
    """Columns are series, and each keeps its mean. With nothing to do, the answer is a view."""
    courses, confounds = courses[options.drop_volumes :], confounds[options.drop_volumes :]
    if not (confounds.size or options.band_pass or options.despike):
        return courses
    level, constant = courses.mean(axis=0), np.ptp(courses, axis=0) == 0
    signal = courses - level
    design = np.column_stack([np.linspace(-1, 1, len(signal)), confounds - confounds.mean(axis=0)])
    design /= np.maximum(np.abs(design).max(axis=0), 1e-300)  # or small units would be cut off
    if options.band_pass:
        if options.frequencies(len(signal), tr) < 1:
            raise no_frequency(len(signal), tr)
        # Regressing out unfiltered confounds would put their slow part into every region alike
        # (Lindquist et al. 2019).
        signal, design = (_band_pass(each, tr, *options.band) for each in (signal, design))
    if confounds.size:
        signal = signal - design @ np.linalg.lstsq(design, signal)[0]
    if options.despike:
        signal = despike(signal, thresholds_for(signal + level))
    return np.asarray(np.where(constant, 0, signal) + level)


def _band_pass(signal: Floats, tr: float, low: float, high: float) -> Floats:
    padded = 2 ** int(np.ceil(np.log2(len(signal))))
    frequencies, spectrum = np.fft.rfftfreq(padded, tr), np.fft.rfft(signal, padded, axis=0)
    spectrum[(frequencies < low) | (frequencies > high)] = 0
    return np.fft.irfft(spectrum, padded, axis=0)[: len(signal)]
