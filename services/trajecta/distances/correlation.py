"""One minus Pearson's correlation."""

import numpy as np
lazy from scipy.spatial.distance import cdist

from trajecta.arrays import Floats, Ints, Singles
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.distances.euclidean import Euclidean
from trajecta.series import Series


class Correlation(Distance):
    """Between centred vectors of length 1, it is half the squared Euclidean distance.

    A constant has no correlation. It is at 0 from other constants, and at 0.5 from all else.
    """

    name = "correlation"
    title = "correlation distances"
    offered_for = ("vectors",)
    normalises = True

    def normalise[Vectors: (Floats, Singles)](self, vectors: Vectors) -> Vectors:
        return unit_rows(vectors)

    def cross(self, queries: Series, targets: Series, control: Control) -> Floats:
        units = unit_rows(queries.as_vectors()), unit_rows(targets.as_vectors())
        return np.asarray(cdist(*units, "sqeuclidean") / 2)

    def pairwise_in_float32(self, vectors: Singles, rows: Ints, control: Control) -> Singles:
        condensed = Euclidean().pairwise_in_float32(vectors, rows, control)
        condensed *= condensed
        condensed /= 2
        return condensed


def unit_rows(features: np.ndarray) -> np.ndarray:
    """Each row centred, and scaled to a length of 1."""
    centred = features - features.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.sqrt(np.einsum("ij,ij->i", centred, centred)), 1e-20)[:, None]
    return np.asarray(centred)
