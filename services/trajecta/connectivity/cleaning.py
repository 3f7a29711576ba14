"""Optional cleaning of time courses: first volumes, censoring, band-pass and confounds, spikes."""

import numpy as np

from trajecta.arrays import Bools, Floats
from trajecta.connectivity.despike import despike, thresholds_for
from trajecta.connectivity.options import Cleaning, no_frequency
from trajecta.errors import InputError
from trajecta.io.scans.motion import Motion

FEWEST_SAMPLES = 5


def kept_samples(censored: Bools, motion: Motion | None, options: Cleaning) -> Bools:
    """Of those after the dropped volumes. `censored` marks all that a scan's file lacks."""
    if options.scrub:
        if motion is None or np.isnan(motion.displacement).all():
            raise InputError("The scan has no framewise displacement.", field="cleaning.scrub")
        if len(motion.displacement) != len(censored):
            raise InputError(
                f"The file of head motion has {len(motion.displacement):,} rows for "
                f"{len(censored):,} samples."
            )
        censored = censored | (motion.displacement > options.scrub)
    return ~censored[options.drop_volumes :]


def empty_samples(courses: Floats) -> Bools:
    """Programs censor a sample by leaving it empty, or by zeros. A scan of zeros has no signal."""
    is_empty = ~courses.any(axis=1)
    return np.asarray(is_empty & ~is_empty.all())


def _interpolated(series: Floats, kept: Bools) -> Floats:
    """Or a filter would spread the censored values to their neighbours."""
    known = np.flatnonzero(kept)
    place = np.interp(np.arange(len(kept)), known, np.arange(len(known)))
    before, share = place.astype(int), (place % 1)[:, None]
    first, second = series[known[before]], series[known[np.minimum(before + 1, len(known) - 1)]]
    return np.asarray(first + share * (second - first))


def clean(
    courses: Floats, confounds: Floats, tr: float, options: Cleaning, kept: Bools | None = None
) -> Floats:
    """Columns are series, and each keeps its mean. With nothing to do, the answer is a view."""
    courses, confounds = courses[options.drop_volumes :], confounds[options.drop_volumes :]
    fitted: Bools | slice = slice(None)
    if kept is not None and kept.any() and not kept.all():
        courses = _interpolated(courses, kept)
        confounds = _interpolated(confounds, kept)
        fitted = kept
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
        design = design - design[fitted].mean(axis=0) * isinstance(fitted, np.ndarray)
        signal = signal - design @ np.linalg.lstsq(design[fitted], signal[fitted])[0]
    if options.despike:
        signal = despike(signal, thresholds_for(signal + level))
    return np.asarray(np.where(constant, 0, signal) + level)


def _band_pass(signal: Floats, tr: float, low: float, high: float) -> Floats:
    padded = 2 ** int(np.ceil(np.log2(len(signal))))
    frequencies, spectrum = np.fft.rfftfreq(padded, tr), np.fft.rfft(signal, padded, axis=0)
    spectrum[(frequencies < low) | (frequencies > high)] = 0
    return np.fft.irfft(spectrum, padded, axis=0)[: len(signal)]
