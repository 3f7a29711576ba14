"""The ways of seeing a patient's series: as it is, for DTW, or as a vector of features."""

import numpy as np

from trajecta.arrays import Floats
from trajecta.clustering.contract import Space
from trajecta.distance.series import Series
from trajecta.trajectories.saved import Scaling
from trajecta.trajectories.scaling import rescale, true_spread
from trajecta.trajectories.spec import View


def represent(
    view: View, series: Series, times: Floats, learned: Scaling | None = None
) -> tuple[Space, Scaling | None]:
    """Also returns how the features were standardised, which `learned` repeats."""
    if view.representation == "dtw":
        return Space(series, "dtw", view.radius), None
    if view.representation == "baseline":
        return Space.of_features(series.values[series.offsets[:-1]]), None
    if view.representation == "visits":
        return Space.of_features(series.stack().reshape(len(series), -1)), None
    # Standardising undoes any unit of time, so take the one that keeps the powers near 1.
    unit = (learned and learned.time_scale) or [t or 1 for t in np.abs(times).max(axis=0).tolist()]
    features = _parabolas(series, times / unit)
    if learned is None:
        # A coefficient that is zero but for rounding must not be blown up into a feature.
        spread = true_spread(features.std(axis=0), 100 * np.abs(features).max())
        centre = features.mean(axis=0)
        learned = Scaling(centre=centre.tolist(), spread=spread.tolist(), time_scale=unit)
    return Space.of_features(rescale(features, learned.centre, learned.spread)), learned


def _parabolas(series: Series, times: Floats) -> Floats:
    """a, b and c of ax² + bx + c for each biomarker, by least squares."""
    firsts, columns = series.offsets[:-1], []
    free = np.arange(3, 0, -1) <= series.lengths[:, None]  # two points give a line, one a level
    for channel in range(series.channels):
        powers = np.vander(times[:, channel], 3)
        gram = np.add.reduceat(powers[:, :, None] * powers[:, None, :], firsts)
        moments = np.add.reduceat(powers * series.values[:, channel, None], firsts)
        gram = np.where(free[:, :, None] & free[:, None, :], gram, np.eye(3))
        shared = (gram == gram[0]).all()
        inverse = np.linalg.pinv(gram[:1] if shared else gram, hermitian=True)
        columns.append((inverse * (moments * free)[:, None, :]).sum(axis=2))
    return np.hstack(columns)
