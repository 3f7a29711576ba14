"""From observed values with gaps to complete, scaled series."""

from typing import NamedTuple

import numpy as np

from trajecta.arrays import Floats, Ints, for_kernel
from trajecta.compiled import kernel
from trajecta.distance.series import Series


class Scaling(NamedTuple):
    """What is learned from a cohort, per biomarker. `baseline` is NaN where it is not used."""

    baseline: Floats
    centre: Floats
    spread: Floats


def complete(
    observed: Series, times: Floats, fill_baseline: str, scale: str, learned: Scaling | None = None
) -> tuple[Series, Scaling]:
    """Fill the gaps and scale. With `learned`, no patient's series depends on the others."""
    values, firsts = observed.values.copy(), observed.offsets[:-1]
    baseline = np.full(observed.channels, np.nan)
    if fill_baseline == "cohort_mean":
        known = ~np.isnan(values[firsts])
        counts = np.where(known.any(axis=0), known.sum(axis=0), np.nan)
        baseline = learned.baseline if learned else np.nansum(values[firsts], axis=0) / counts
        values[firsts] = np.where(known, values[firsts], baseline)
    _fill_gaps(values, for_kernel(times), observed.offsets)

    centre, spread = np.zeros(observed.channels), np.ones(observed.channels)
    if scale == "per_series":
        owners, lengths = observed.owners, observed.lengths[:, None]
        means = np.add.reduceat(values, firsts) / lengths
        values -= means[owners]
        deviations = np.sqrt(np.add.reduceat(values**2, firsts) / lengths)
        values /= safe_spread(deviations, means)[owners]
    elif learned:
        centre, spread = learned.centre, learned.spread
    elif scale == "standard":
        centre = values.mean(axis=0)
        spread = safe_spread(values.std(axis=0), centre)
    elif scale == "minmax":
        centre = values.min(axis=0)
        spread = safe_spread(np.ptp(values, axis=0), centre)
    return Series((values - centre) / spread, observed.offsets), Scaling(baseline, centre, spread)


def safe_spread(spread: Floats, level: Floats) -> Floats:
    """Infinite where the spread is only rounding error, so that a constant scales to zero."""
    return np.where(spread > 1e-12 * np.abs(level), spread, np.inf)


@kernel
def _fill_gaps(values: Floats, times: Floats, offsets: Ints) -> None:
    """Linear in time between known values, and level before the first and after the last."""
    for patient in range(len(offsets) - 1):
        start, stop = offsets[patient], offsets[patient + 1]
        for c in range(values.shape[1]):
            before = -1
            for after in range(start, stop):
                if np.isnan(values[after, c]):
                    continue
                for gap in range(max(before + 1, start), after):
                    if before < 0:
                        values[gap, c] = values[after, c]
                    else:
                        share = (times[gap, c] - times[before, c]) / (
                            times[after, c] - times[before, c]
                        )
                        values[gap, c] = values[before, c] + share * (
                            values[after, c] - values[before, c]
                        )
                before = after
            for gap in range(before + 1, stop):
                values[gap, c] = values[before, c]
