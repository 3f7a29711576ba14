"""`lloyd` for thousands of features, such as the edges of connectivity.

Starts are tried on a random projection. And among so many directions, a centre that shifts moves
almost at right angles to any item, so the bounds on distances need widen by far less.
"""

import numpy as np

from trajecta.arrays import Ints
from trajecta.control import Control
from trajecta.models.kernels import lloyd

FEWEST_FEATURES, PROJECTED = 1000, 500
REACH = 0.15
FIRST_ITEMS = 5000  # that bring the centres near their places


def suits(features: np.ndarray, metric: str) -> bool:
    return features.shape[1] > FEWEST_FEATURES and metric != "cityblock"


def best_of(
    features: np.ndarray, k: int, starts: int, seed: int, control: Control, rows: Ints, metric: str
) -> lloyd.Partition:
    items = features[rows]
    signs = np.random.default_rng(seed).choice([-1, 1], items.shape[1]).astype(items.dtype)
    projected = np.zeros((len(rows), PROJECTED), items.dtype)
    for start in range(0, len(signs), PROJECTED):
        block = items[:, start : start + PROJECTED] * signs[start : start + PROJECTED]
        projected[:, : block.shape[1]] += block
    members = np.eye(k, dtype=items.dtype)[
        :, lloyd.best_of(projected, k, starts, seed, control).labels
    ]
    centres = members @ items / members.sum(axis=1, keepdims=True).clip(1)
    return refine(features, centres, control, rows, metric)


def refine(
    features: np.ndarray, centres: np.ndarray, control: Control, rows: Ints, metric: str
) -> lloyd.Partition:
    if (stride := len(rows) // FIRST_ITEMS) > 1:
        centres = lloyd.refine(features, centres, control, rows[::stride], metric, REACH).centres
    return lloyd.refine(features, centres, control, rows, metric, REACH)
