"""From observed values with gaps to complete, scaled series."""

import numpy as np
from numpy.typing import ArrayLike

from trajecta.arrays import Floats, Ints, for_kernel
from trajecta.compiled import kernel
from trajecta.distance.series import Series
from trajecta.trajectories.saved import Scaling
from trajecta.trajectories.spec import Preparation


def complete(
    observed: Series,
    times: Floats,
    names: list[str],
    spec: Preparation,
    learned: Scaling | None = None,
) -> tuple[Series, Scaling]:
    """Transform, fill the gaps and scale. With `learned`, no series depends on the others."""
    values, firsts = observed.values.copy(), observed.offsets[:-1]
    logged = [name in spec.transform for name in names]
    values[:, logged] = np.log(values[:, logged])
    baseline, known = learned.baseline if learned else None, ~np.isnan(values[firsts])
    if not learned and spec.fill_baseline == "cohort_mean" and known.any(axis=0).all():
        baseline = np.nanmean(values[firsts], axis=0).tolist()
    if baseline:
        values[firsts] = np.where(known, values[firsts], baseline)
    _fill_gaps(values, for_kernel(times), observed.offsets)

    centre, spread = np.zeros(len(names)), np.ones(len(names))
    if spec.scale == "per_series":
        owners, lengths = observed.owners, observed.lengths[:, None]
        means = np.add.reduceat(values, firsts) / lengths
        deviations = np.sqrt(np.add.reduceat((values - means[owners]) ** 2, firsts) / lengths)
        values = rescale(values, means[owners], true_spread(deviations, means)[owners])
    elif spec.scale == "standard":
        centre = values.mean(axis=0)
        spread = true_spread(values.std(axis=0), centre)
    elif spec.scale == "minmax":
        centre = values.min(axis=0)
        spread = true_spread(np.ptp(values, axis=0), centre)
    scaling = learned or Scaling(centre=centre.tolist(), spread=spread.tolist(), baseline=baseline)
    return Series(rescale(values, scaling.centre, scaling.spread), observed.offsets), scaling


def true_spread(spread: Floats, level: ArrayLike) -> Floats:
    """Zero where the spread is only rounding error."""
    return np.where(spread > 1e-12 * np.abs(level), spread, 0)


def rescale(values: Floats, centre: ArrayLike, spread: ArrayLike) -> Floats:
    """A constant scales to zero."""
    return np.asarray((values - np.asarray(centre)) / np.where(spread, spread, np.inf))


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
