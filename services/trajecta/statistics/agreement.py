"""How far two clusterings of the same items agree."""

import numpy as np

from trajecta.arrays import Floats, Ints


def match_clusters(ours: Ints, theirs: Ints, k: int) -> tuple[Floats, Ints]:
    """Each of our k clusters' best Jaccard index, and the cluster of ours that each of theirs is
    most like. The latter is indexed by their label, and noise (-1) maps to noise.
    """
    shared = np.zeros((k + 1, theirs.max() + 2))
    np.add.at(shared, (ours, theirs), 1)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    jaccard = (shared / np.maximum(either, 1))[:-1, :-1]
    best = np.where(shared[:-1].any(axis=1), jaccard.max(axis=1, initial=0), np.nan)
    return best, np.append(jaccard.argmax(axis=0), -1)
