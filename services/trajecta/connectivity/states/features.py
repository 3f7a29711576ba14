"""What a person's states come to: their statistics, and the betas."""

import math
from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats, Ints, Singles
from trajecta.connectivity.options import MOST_CONCATENATED
from trajecta.connectivity.states.frames import Connectivity, Frames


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


def visits_to_states(labels: Ints, frames: Frames, k: int) -> Visited:
    """A move needs two frames in a row, but a stay goes on across a gap within a run."""
    person, follows, lasts = frames.person, frames.follows[1:], frames.lasts
    begins = np.diff([person, frames.index["run"].to_numpy(), labels], prepend=-1) != 0
    windows, stays = np.zeros((2, len(lasts), k))
    np.add.at(windows, (person, labels), 1)
    np.add.at(stays, (person, labels), begins.any(axis=0))
    moves = np.zeros((len(lasts), k, k))
    np.add.at(moves, (person[1:][follows], labels[:-1][follows], labels[1:][follows]), 1)
    dwell = windows / np.maximum(stays, 1) * lasts[:, None]
    steps = moves.sum(axis=(1, 2))
    changes = steps - np.einsum("pss->p", moves)
    rate = changes / (np.maximum(steps, 1) * lasts)
    return Visited(
        windows, windows / windows.sum(axis=1, keepdims=True), dwell, moves, changes, rate
    )


def transition_shares(moves: Floats) -> Floats:
    """Each row sums to 1. A state that is never left or entered stays in itself."""
    totals = moves.sum(axis=2, keepdims=True)
    return np.asarray(np.where(totals > 0, moves / np.maximum(totals, 1), np.eye(moves.shape[1])))


def group_means(connectivity: Connectivity, members: Bools) -> Singles:
    """The mean window of each group (a row of `members`) in each state; NaN if it has none."""
    sums, counts = connectivity
    totals = (members.astype(np.float32) @ sums.reshape(len(sums), -1)).reshape(-1, *sums.shape[1:])
    sizes = (members @ counts).astype(np.float32)
    return np.asarray(totals / np.where(sizes > 0, sizes, np.nan)[:, :, None], np.float32)


def betas(connectivity: Connectivity, is_case: Bools, training: Bools) -> Floats:
    """Each person's mean window, regressed on the controls' and the cases' state centres.

    Only the labels of `training` are read. `is_case` has a row for each labelling to try, and the
    result is (labellings, people, 2k).
    """
    (people, k, edges), labellings = connectivity.sums.shape, len(is_case)
    classes = np.stack([~is_case & training, is_case & training], axis=1).reshape(-1, people)
    centres = group_means(connectivity, classes)
    pooled = np.nan_to_num(group_means(connectivity, training[None]))
    centres = np.where(np.isnan(centres), pooled, centres)
    design = centres.reshape(labellings, 2 * k, edges).astype(np.float64)
    inverse = np.linalg.pinv(design @ design.transpose(0, 2, 1), rcond=1e-10, hermitian=True)
    projected = (design.reshape(-1, edges) @ connectivity.means().T).reshape(
        labellings, 2 * k, people
    )
    return np.asarray((inverse @ projected).transpose(0, 2, 1))


def sequences(labels: Ints, person: Ints, k: int) -> Floats:
    """States have no order, so each window is k indicators; as far as the shortest scan goes."""
    shared = labels[_shared_frames(person)]
    return np.asarray(np.eye(k)[shared].reshape(len(shared), -1))


def concatenated(windows: Singles, person: Ints) -> Singles:
    """Each person's windows in one row, as far as the shortest scan goes; or every n-th of them."""
    rows = _shared_frames(person)
    stride = math.ceil(rows.shape[1] * windows.shape[1] / MOST_CONCATENATED)
    return windows[rows[:, ::stride]].reshape(len(rows), -1)


def _shared_frames(person: Ints) -> Ints:
    lengths = np.bincount(person)
    return np.asarray((np.cumsum(lengths) - lengths)[:, None] + np.arange(lengths.min()))
