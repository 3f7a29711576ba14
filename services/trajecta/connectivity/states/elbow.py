"""How well a method fits a sample of the frames, for k from 2 to 9."""

import numpy as np
lazy from scipy.optimize import lsq_linear
lazy from scipy.spatial.distance import cdist

from trajecta.arrays import Ints, draw
from trajecta.connectivity.states import markov
from trajecta.connectivity.states.fitting import chain_samples, space_of
from trajecta.connectivity.states.frames import Frames
from trajecta.connectivity.states.methods import StateMethod
from trajecta.connectivity.states.results import KScore
from trajecta.control import Control
from trajecta.distances.silhouette import mean_silhouettes, silhouette_samples
from trajecta.models.base import Unfitted
from trajecta.schema import finite

KS = range(2, 10)
MOST_EXEMPLARS, MOST_SAMPLES = 1000, 15_000


def scan_k(frames: Frames, method: StateMethod, seed: int, control: Control) -> list[KScore]:
    """Empty for a method that finds k itself."""
    if method.frames == "samples":
        return _scan_chains(frames, method, seed, control)
    exemplars = np.flatnonzero(frames.index["is_exemplar"])
    ks, quiet = [k for k in KS if k < len(exemplars)], control.silent()
    if not (ks and method.ks):
        return []
    sample = space_of(frames, exemplars, method, seed).subset(draw(exemplars, MOST_EXEMPLARS, seed))
    sample.exemplars = np.arange(len(sample))
    models = method.model(seed).fit_each_k(sample, ks, control)
    if not (labelings := [each.labels_ for each in models if not isinstance(each, Unfitted)]):
        return []
    silhouettes = mean_silhouettes(silhouette_samples(sample.distances(quiet), labelings, quiet))
    vectors, rows = sample.vectors()
    return [
        KScore(
            k=labels.max() + 1,
            dispersion=_dispersion(vectors[rows], labels),
            silhouette=finite(silhouette),
        )
        for labels, silhouette in zip(labelings, silhouettes, strict=True)
    ]


def _dispersion(vectors: np.ndarray, labels: Ints) -> float:
    """GIFT's: each centre's distance to its members over that to the rest."""
    member = labels[:, None] == np.unique(labels)
    distances = cdist(vectors, member.T @ vectors / member.sum(axis=0)[:, None])
    within, without = (distances * member).sum(axis=0), (distances * ~member).sum(axis=0)
    return float((within / np.maximum(without, 1e-12)).mean())


def _scan_chains(frames: Frames, method: StateMethod, seed: int, control: Control) -> list[KScore]:
    people = np.arange(len(frames.lasts))
    chosen = np.isin(
        frames.person, draw(people, 1 + len(people) * MOST_SAMPLES // len(frames.index), seed)
    )
    samples, follows = chain_samples(frames, chosen, method)[chosen], frames.follows[chosen]

    def score(k: int) -> KScore:
        chain = markov.best_of(samples, follows, k, 2, seed, control.silent())
        return KScore(k=k, bic=chain.parameters() * np.log(len(samples)) - 2 * chain.log_likelihood)

    return control.map(score, [k for k in KS if k * markov.FIRST_STAY <= len(samples)])


def elbow(scans: list[KScore]) -> int | None:
    """Where two joined lines, neither rising, fit the dispersion or the BIC best; rounded up."""
    if len(scans) < 4:
        return None
    ks, scores = np.array([(scan.k, scan.bic or scan.dispersion) for scan in scans]).T

    def misfit(joint: float) -> float:
        lines = np.column_stack([np.ones(len(ks)), np.minimum(ks, joint), np.maximum(ks, joint)])
        return float(lsq_linear(lines, scores, (-np.inf, [np.inf, 0, 0]), "bvls").cost)

    return int(np.ceil(min(np.arange(10 * ks[1], 10 * ks[-2] + 1) / 10, key=misfit)))
