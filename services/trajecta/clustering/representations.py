"""The ways of seeing a patient's series: as it is, through a distance, or as features."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from trajecta.arrays import Floats, true_spread
from trajecta.cohort.scaling import Scaling
from trajecta.distances import DISTANCES
from trajecta.distances.base import Distance
from trajecta.distances.euclidean import Euclidean
from trajecta.distances.space import Space
from trajecta.series import Series

# Each as a methods paragraph says it. Every other representation is a distance between series.
FEATURES = {
    "visits": "the values at all time points",
    "baseline": "the first values",
    "polynomial": "standardised quadratic coefficients",
}


def distance_class(representation: str) -> type[Distance]:
    return Euclidean if representation in FEATURES else DISTANCES[representation]


class View(NamedTuple):
    """A representation, with the distance that applies to this cohort."""

    representation: str
    distance: Distance = Euclidean()

    @classmethod
    def from_parameters(cls, representation: str, parameters: Mapping[str, Any]) -> Self:
        kind = distance_class(representation)
        return cls(representation, kind(**{name: parameters[name] for name in kind.model_fields}))

    @property
    def title(self) -> str:
        return FEATURES.get(self.representation, self.distance.title)

    def features(self, length: float, channels: int) -> float:
        """How many values stand for a series."""
        return {"baseline": 1, "polynomial": 3}.get(self.representation, length) * channels

    @property
    def key(self) -> str:
        """For the names of artifacts."""
        is_features = self.representation in FEATURES
        return f"{self.representation}-none" if is_features else self.distance.key


class FeatureScaling(Scaling):
    """How the coefficients of the representation `polynomial` are standardised, or TWE's times."""

    time_scale: list[float] = Field(description="What each biomarker's times are divided by.")


def represent(
    view: View, series: Series, times: Floats, learned: FeatureScaling | None = None
) -> tuple[Space, FeatureScaling | None]:
    """Also returns what it learned from this cohort, if anything. `learned` repeats that."""
    if view.representation == "polynomial":
        features, learned = _standardised_parabolas(series, times, learned)
    elif view.representation == "baseline":
        features = series.values[series.offsets[:-1]]
    elif view.representation == "visits":
        features = series.as_vectors()
    elif view.distance.is_timed:
        times = times.mean(axis=1)  # biomarkers can have timelines of their own
        learned = learned or FeatureScaling(
            centre=[], spread=[], time_scale=[_usual_step(series, times)]
        )
        return Space(
            view.distance.items(series, times / learned.time_scale), view.distance
        ), learned
    else:
        return Space(series, view.distance), None
    return Space(Series.from_vectors(features), view.distance), learned


def _usual_step(series: Series, times: Floats) -> float:
    """The unit of TWE's times, so that days and years give the same clusters."""
    steps = np.diff(times)[series.steps[1:] > 0]
    return float(np.median(steps)) if len(steps) else 1.0


def _standardised_parabolas(
    series: Series, times: Floats, learned: FeatureScaling | None
) -> tuple[Floats, FeatureScaling]:
    if learned:
        return learned.apply(_parabolas(series, times / learned.time_scale)), learned
    # Standardising undoes any unit of time, so take the one that keeps the powers near 1.
    unit = [longest or 1 for longest in np.abs(times).max(axis=0).tolist()]
    features = _parabolas(series, times / unit)
    # A coefficient that is zero but for rounding must not be blown up into a feature.
    spread = true_spread(features.std(axis=0), 100 * np.abs(features).max())
    centre = features.mean(axis=0)
    learned = FeatureScaling(centre=centre.tolist(), spread=spread.tolist(), time_scale=unit)
    return learned.apply(features), learned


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
