"""The ways of seeing a patient's series: as it is, for DTW, or as a vector of features."""

from typing import NamedTuple

import numpy as np

from trajecta.arrays import Floats
from trajecta.clustering.contract import Space
from trajecta.distance.series import Series
from trajecta.trajectories.filling import safe_spread


class View(NamedTuple):
    representation: str
    radius: int | None = None


def represent(view: View, series: Series, times: Floats, training: int | None = None) -> Space:
    """Anything that is standardised is so on the first `training` patients; by default on all."""
    if view.representation == "dtw":
        return Space(series, "dtw", view.radius)
    if view.representation == "baseline":
        return Space.of_features(series.values[series.offsets[:-1]])
    if view.representation == "visits":
        return Space.of_features(series.stack().reshape(len(series), -1))
    features = _parabolas(series, times)
    # A coefficient that is zero but for rounding must not be blown up into a feature.
    spread = safe_spread(features[:training].std(axis=0), 100 * np.abs(features[:training]).max())
    return Space.of_features((features - features[:training].mean(axis=0)) / spread)


def _parabolas(series: Series, times: Floats) -> Floats:
    """a, b and c of ax² + bx + c for each biomarker, by least squares."""
    firsts, columns = series.offsets[:-1], []
    for channel in range(series.channels):
        x = times[:, channel]
        # Standardising undoes any unit of time, so take the one that keeps the powers near 1.
        powers = np.vander(x / (np.abs(x).max() or 1), 3)
        gram = np.add.reduceat(powers[:, :, None] * powers[:, None, :], firsts)
        moments = np.add.reduceat(powers * series.values[:, channel, None], firsts)
        # Two points give a line and one a level.
        free = np.arange(3, 0, -1) <= series.lengths[:, None]
        gram = np.where(free[:, :, None] & free[:, None, :], gram, np.eye(3))
        shared = (gram == gram[0]).all()
        inverse = np.linalg.pinv(gram[:1] if shared else gram, hermitian=True)
        columns.append((inverse @ (moments * free)[:, :, None])[:, :, 0])
    return np.hstack(columns)
