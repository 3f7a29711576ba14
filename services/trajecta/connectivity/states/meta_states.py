"""Meta-states (Miller et al. 2016): each frame as a blend of all states, and how people roam."""

import numpy as np
import pandas as pd
lazy from scipy.spatial.distance import pdist

from trajecta.arrays import Bools, Ints
from trajecta.connectivity.states.frames import Frames

MEASURES = ["distinct", "changes", "span", "distance"]


def meta_states(frames: Frames, labels: Ints, k: int, training: Bools) -> pd.DataFrame:
    """A row for each person. The centres and quartiles are those of the `training` people."""
    is_training, vectors = training[frames.person], frames.clustered
    centres = frames.centres(labels, k, is_training)
    squares = (
        np.vecdot(vectors, vectors)[:, None]
        - 2 * (vectors @ centres.T)
        + np.vecdot(centres, centres)
    )
    distances = np.sqrt(squares.clip(1e-12))
    weights = 1 - distances / distances.sum(axis=1, keepdims=True)
    codes = np.searchsorted(np.quantile(weights[is_training], [0.25, 0.5, 0.75]), weights)
    steps = np.abs(np.diff(codes, axis=0, prepend=0)).sum(axis=1) * frames.follows
    rows = []
    for own in frames.index.groupby("person").indices.values():
        distinct = np.unique(codes[own], axis=0)
        span = pdist(distinct, "cityblock").max(initial=0)
        rows.append((len(distinct), np.count_nonzero(steps[own]), int(span), steps[own].sum()))
    return pd.DataFrame(rows, columns=MEASURES)
