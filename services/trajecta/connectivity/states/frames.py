"""What gets a state: a window of correlations, or a single sample. Either is a frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from trajecta.arrays import Floats, Ints, Singles
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.states.methods import FrameKind
from trajecta.connectivity.windows import fisher_z, index_of

FEWEST_SAMPLES = 5  # in a state, for a person's correlations in it
EXEMPLAR_EVERY = 10  # samples


class Connectivity(NamedTuple):
    """Each person's in each state."""

    sums: Singles  # over the frames: (people, states, edges)
    counts: Floats  # of those frames

    def of_state(self, state: int) -> Floats:
        """A row for each edge, with NaN for people who were never in it."""
        counts = self.counts[:, state]
        return np.asarray(self.sums[:, state].T / np.where(counts > 0, counts, np.nan))

    def means(self) -> Floats:
        """Each person's, over all states."""
        totals = np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        return np.asarray(self.sums.sum(axis=1, dtype=np.float64) / totals)


@dataclass
class Frames:
    kind: FrameKind
    values: Singles  # a row for each frame
    clustered: Singles  # the same, or normalised for a distance, or their leading eigenvectors
    index: pd.DataFrame  # from `index_of`, with `is_exemplar`
    lasts: Floats  # the time from one to the next, for each person
    is_fisher_z: bool

    @property
    def person(self) -> Ints:
        return self.index["person"].to_numpy()

    @property
    def follows(self) -> np.ndarray:
        return self.index["follows"].to_numpy(copy=True)

    def connectivity(self, labels: Ints, k: int) -> Connectivity:
        """The windows in a state; or else the correlations over its samples."""
        cells, people = self.person * k + labels, len(self.lasts)
        counts = np.bincount(cells, minlength=people * k).astype(np.float64)
        if self.kind == "windows":
            sums = sum_by(cells, self.values, people * k)
        else:
            counts[counts < FEWEST_SAMPLES] = 0
            pairs = np.triu_indices(self.values.shape[1], 1)
            sums = np.zeros((people * k, len(pairs[0])), np.float32)
            for cell, rows in enumerate(
                np.split(np.argsort(cells), np.cumsum(np.bincount(cells))[:-1])
            ):
                if counts[cell]:
                    r = (
                        Recording.of(self.values[rows].astype(np.float64))
                        .correlations()[pairs]
                        .astype(np.float32)
                    )
                    sums[cell] = counts[cell] * (fisher_z(r) if self.is_fisher_z else r)
        return Connectivity(sums.reshape(people, k, -1), counts.reshape(people, k))

    def centres(self, labels: Ints, k: int, chosen: np.ndarray) -> Singles:
        """The mean of what was clustered in each state, among the `chosen` frames."""
        sums = sum_by(np.where(chosen, labels, k), self.clustered, k + 1)[:k]
        return np.asarray(
            sums / np.bincount(labels[chosen], minlength=k).clip(1)[:, None], np.float32
        )


def sum_by(cells: Ints, rows: Singles, count: int) -> Singles:
    picks = (np.ones(len(cells), np.float32), (cells, np.arange(len(cells))))
    return np.asarray(scipy.sparse.csc_array(picks, shape=(count, len(cells))) @ rows)


def kept_samples(recordings: list[Recording], tr: Floats) -> tuple[Singles, pd.DataFrame]:
    """Everyone's z-scores after each other, and their index."""
    places = [[np.flatnonzero(run.kept) for run in each.runs()] for each in recordings]
    index = index_of(places, recordings, tr, 1)
    values = np.concatenate(
        [each.standardised().values[each.kept] for each in recordings], dtype=np.float32
    )
    return values, index.assign(
        is_exemplar=index.groupby("person").cumcount() % EXEMPLAR_EVERY == 0
    )


def leading_eigenvectors(run: Recording) -> Floats:
    """LEiDA's (Cabral et al. 2017): of the cosines between all regions' phases, at each sample.

    That matrix has rank two, so the vector is the cosine of each phase from their main axis. Most
    of its elements are negative, by convention.
    """
    phases = np.angle(scipy.signal.hilbert(run.values - run.values[run.kept].mean(axis=0), axis=0))
    axis = np.angle(np.exp(2j * phases).sum(axis=1, keepdims=True)) / 2
    vectors = np.cos(phases - axis)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    lead = np.sign(vectors).sum(axis=1, keepdims=True)
    lead = np.where(lead == 0, vectors.sum(axis=1, keepdims=True), lead)
    return np.asarray(np.where(lead > 0, -vectors, vectors))
