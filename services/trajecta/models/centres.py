"""Models that give each item to the nearest of k centres."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trajecta.arrays import Floats
from trajecta.control import Control
from trajecta.distances.space import Space
from trajecta.models.base import DistanceModel, Model
from trajecta.models.estimator import SeriesLike
from trajecta.series import Series, Times


@dataclass(eq=False, repr=False, kw_only=True)
class CentreModel(DistanceModel):
    """It can be fitted to a sample: the loss tells the best fit, whose centres place everyone."""

    rule = "with the nearest centre"
    sums_squares: ClassVar[bool] = False  # of the distances to the centres, as its loss

    @property
    def cluster_centers_(self) -> Floats | list[Floats]:
        """Shaped like the series that it was fitted to."""
        centres = self.references_.items
        channels = centres.channels - self.distance_.is_timed
        each = [
            series[:, 0] if channels == 1 else series[:, :channels] for series in centres.split()
        ]
        return each if centres.is_ragged else np.array(each)

    def loss(self, space: Space, control: Control) -> float:
        nearest = space.distances_to(self.references_.items, control).min(axis=1)
        return float((space.distance.squared(nearest) if self.sums_squares else nearest).sum())

    def score(self, X: SeriesLike, y: object = None, times: Times = None) -> float:
        """Minus the loss on these series, so that higher is better."""
        return -self.loss(self.space_of(X, times), Control.with_threads(self.threads))


def predict_together(models: Sequence[Model], space: Space, control: Control) -> np.ndarray:
    """A row of labels for each model. Centres are measured all at once, which is much quicker."""
    if not all(isinstance(model, CentreModel) and not model.has_own_rule for model in models):
        rows = [
            model.predict_space(space, control.piece(at, len(models))).astype(np.int16)
            for at, model in enumerate(models)
        ]
        return np.array(rows)
    centres = [model.references_.items for model in models]
    ends = np.cumsum([len(each) for each in centres])[:-1]
    blocks = [
        np.array([part.argmin(axis=1) for part in np.split(block, ends, axis=1)], np.int16)
        for block in space.blocks_to(Series.join(centres), control)
    ]
    return np.concatenate(blocks, axis=1)
