"""What a person's states come to: their statistics, and the betas."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from trajecta.arrays import Bools, Floats, Ints, Singles


class Visited(NamedTuple):
    """The first axis is the person and the second the state."""

    windows: Floats
    fraction: Floats
    dwell: Floats  # the mean stay, or 0
    moves: Floats  # windows in one state that are followed by one in each state
    changes: Floats  # per person
    change_rate: Floats  # per person and unit of time

    @property
    def dwell_if_visited(self) -> Floats:
        return np.where(self.windows > 0, self.dwell, np.nan)


def visits_to_states(labels: Ints, person: Ints, k: int, window_lasts: Floats) -> Visited:
    people = len(window_lasts)
    windows, moves = np.zeros((people, k)), np.zeros((people, k, k))
    np.add.at(windows, (person, labels), 1)
    same = person[1:] == person[:-1]
    np.add.at(moves, (person[1:][same], labels[:-1][same], labels[1:][same]), 1)
    stays = windows - np.einsum("pss->ps", moves)
    dwell = windows / np.maximum(stays, 1) * window_lasts[:, None]
    total, changes = windows.sum(axis=1), stays.sum(axis=1) - 1
    rate = changes / (np.maximum(total - 1, 1) * window_lasts)
    return Visited(windows, windows / total[:, None], dwell, moves, changes, rate)


def transition_shares(moves: Floats) -> Floats:
    """Each row sums to 1. A state that is never left or entered stays in itself."""
    totals = moves.sum(axis=2, keepdims=True)
    return np.asarray(np.where(totals > 0, moves / np.maximum(totals, 1), np.eye(moves.shape[1])))


def state_sums(windows: Singles, labels: Ints, person: Ints, k: int) -> Singles:
    """The sum of each person's windows in each state: (people, states, edges)."""
    cells = (np.ones(len(labels), np.float32), (person * k + labels, np.arange(len(labels))))
    picks = csr_array(cells, shape=((person[-1] + 1) * k, len(labels)))
    return np.asarray(picks @ windows).reshape(-1, k, windows.shape[1])


def group_means(sums: Singles, counts: Floats, members: Bools) -> Singles:
    """The mean window of each group (a row of `members`) in each state; NaN if it has none."""
    totals = (members.astype(np.float32) @ sums.reshape(len(sums), -1)).reshape(-1, *sums.shape[1:])
    sizes = (members @ counts).astype(np.float32)
    return np.asarray(totals / np.where(sizes > 0, sizes, np.nan)[:, :, None], np.float32)


def betas(sums: Singles, counts: Floats, is_case: Bools, training: Bools) -> Floats:
    """Each person's mean window, regressed on the controls' and the cases' state centres.

    Only the labels of `training` are read. `is_case` has a row for each labelling to try, and the
    result is (labellings, people, 2k).
    """
    (people, k, edges), labellings = sums.shape, len(is_case)
    classes = np.stack([~is_case & training, is_case & training], axis=1).reshape(-1, people)
    centres = group_means(sums, counts, classes)
    pooled = np.nan_to_num(group_means(sums, counts, training[None]))
    centres = np.where(np.isnan(centres), pooled, centres)
    design = centres.reshape(labellings, 2 * k, edges).astype(np.float64)
    means = sums.sum(axis=1, dtype=np.float64) / counts.sum(axis=1, keepdims=True)
    inverse = np.linalg.pinv(design @ design.transpose(0, 2, 1), rcond=1e-10, hermitian=True)
    projected = (design.reshape(-1, edges) @ means.T).reshape(labellings, 2 * k, people)
    return np.asarray((inverse @ projected).transpose(0, 2, 1))


def sequences(labels: Ints, person: Ints, k: int) -> Floats:
    """States have no order, so each window is k indicators; as far as the shortest scan goes."""
    lengths = np.bincount(person)
    firsts = np.cumsum(lengths) - lengths
    shared = labels[firsts[:, None] + np.arange(lengths.min())]
    return np.asarray(np.eye(k)[shared].reshape(len(lengths), -1))
