"""Progression Accuracy: how well clusters part patients whose diagnosis worsens from the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats, Ints
from trajecta.compiled import kernel
from trajecta.control import Control

PERMUTATIONS, AT_ONCE = 999, 100
MAX_CLUSTERS = 100


class Progression(NamedTuple):
    accuracy: float
    chance: float  # the mean accuracy with shuffled diagnoses
    majority: float  # the share of the commoner outcome
    p_value: float


def score_progression(
    sets: Sequence[tuple[np.ndarray, Bools]], change: Floats, seed: int, control: Control
) -> list[Progression | None]:
    """An entry for each model of each set, in order; None where there is nothing to score.

    Each set has a row of labels for each of its models, and its included patients. `change` is
    each patient's last stage minus the first. The p-value compares a model with the best of all
    models under the same shuffles (Westfall and Young), each measured from its own chance level.
    """
    membership = np.column_stack([included for _, included in sets]) & ~np.isnan(change)[:, None]
    active = _shuffles(change > 0, membership, seed)

    def score_set(index: int) -> list[tuple[float, Floats] | None]:
        """Each model's majority rate, and its accuracy in each shuffle."""
        labels, included = sets[index]
        known, has_diagnosis = np.flatnonzero(membership[:, index]), membership[included, index]
        found: list[tuple[float, Floats] | None] = []
        for everyone, row in zip(labels, labels[:, has_diagnosis], strict=True):
            if everyone.max(initial=-1) < MAX_CLUSTERS and len(np.unique(row[row >= 0])) > 1:
                share = float(active[known[row >= 0], 0].mean())
                found.append((max(share, 1 - share), _accuracy(active, known, row.astype(int))))
            else:
                found.append(None)
        return found

    models = [model for found in control.map(score_set, range(len(sets))) for model in found]
    scored = {at: model for at, model in enumerate(models) if model}
    scores: list[Progression | None] = [None] * len(models)
    if not scored:
        return scores
    table = np.array([accuracies for _, accuracies in scored.values()])
    spread = np.maximum(table.std(axis=1, keepdims=True), 1e-6)
    excess = (table - table.mean(axis=1, keepdims=True)) / spread
    best = excess.max(axis=0)
    for (at, (majority, accuracies)), observed in zip(scored.items(), excess[:, 0], strict=True):
        p_value = float((best >= observed - 1e-6).mean())
        scores[at] = Progression(
            float(accuracies[0]), float(accuracies[1:].mean()), majority, p_value
        )
    return scores


def _shuffles(active: Bools, membership: Bools, seed: int) -> np.ndarray:
    """A column per shuffle, the first being the truth.

    Patients swap only with those who are in the same sets, which keeps each set's outcome rate.
    """
    rng = np.random.default_rng(seed)
    shuffles = np.zeros((len(active), PERMUTATIONS + 1), np.uint8)
    patterns, stratum = np.unique(np.packbits(membership, axis=1), axis=0, return_inverse=True)
    for index in np.flatnonzero(patterns.any(axis=1)):
        members = np.flatnonzero(stratum == index)
        for start in range(0, PERMUTATIONS + 1, AT_ONCE):
            copies = np.tile(active[members], (AT_ONCE, 1))
            shuffles[members, start : start + AT_ONCE] = rng.permuted(copies, axis=1, out=copies).T
    shuffles[:, 0] = active
    return shuffles


@kernel
def _accuracy(active: np.ndarray, patients: Ints, labels: Ints) -> Floats:
    """For each shuffle, max(Ai + Sj, Si + Aj) / (ni + nj), averaged over pairs of clusters."""
    k, draws = labels.max() + 1, active.shape[1]
    actives, sizes = np.zeros((k, draws), np.int32), np.zeros(k, np.int32)
    for at in range(len(patients)):
        if labels[at] >= 0:
            sizes[labels[at]] += 1
            total, flags = actives[labels[at]], active[patients[at]]
            for draw in range(draws):
                total[draw] += flags[draw]
    accuracy, pairs = np.zeros(draws), 0
    for i in range(k):
        for j in range(i):
            if sizes[i] and sizes[j]:
                pairs += 1
                both = sizes[i] + sizes[j]
                for draw in range(draws):
                    right = actives[i, draw] + sizes[j] - actives[j, draw]
                    accuracy[draw] += max(right, both - right) / both
    return accuracy / pairs
