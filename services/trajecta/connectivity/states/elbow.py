"""How well k-means fits the exemplars for k from 2 to 9."""

import numpy as np
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist

from trajecta.arrays import Ints, Singles, draw
from trajecta.connectivity.states.results import KScore
from trajecta.control import Control
from trajecta.distances.euclidean import Euclidean
from trajecta.distances.silhouette import mean_silhouettes, silhouette_samples
from trajecta.models.kernels import lloyd
from trajecta.schema import finite

MOST_EXEMPLARS = 1000


def scan_k(windows: Singles, exemplars: Ints, seed: int, control: Control) -> list[KScore]:
    sample, quiet = windows[draw(exemplars, MOST_EXEMPLARS, seed)], control.silent()
    if not (ks := range(2, min(10, len(sample)))):
        return []
    found = control.map(lambda k: lloyd.best_of(sample, k, 3, seed, quiet), ks)
    condensed = (
        Euclidean().pairwise_in_float32(sample, np.arange(len(sample)), quiet).astype(np.float64)
    )
    labelings = [each.labels for each in found]
    silhouettes = mean_silhouettes(silhouette_samples(condensed, labelings, quiet))
    scans = []
    for k, (centres, labels, _), silhouette in zip(ks, found, silhouettes, strict=True):
        distances, member = cdist(sample, centres), labels[:, None] == np.arange(k)
        within, without = (distances * member).sum(axis=0), (distances * ~member).sum(axis=0)
        dispersion = (within / np.maximum(without, 1e-12)).mean()
        scans.append(KScore(k=k, dispersion=dispersion, silhouette=finite(silhouette)))
    return scans


def elbow(scans: list[KScore]) -> int | None:
    """Where two joined lines, neither rising, fit the dispersion best; rounded up."""
    if len(scans) < 4:
        return None
    ks, dispersion = np.array([(scan.k, scan.dispersion) for scan in scans]).T

    def misfit(joint: float) -> float:
        lines = np.column_stack([np.ones(len(ks)), np.minimum(ks, joint), np.maximum(ks, joint)])
        return float(lsq_linear(lines, dispersion, (-np.inf, [np.inf, 0, 0]), "bvls").cost)

    return int(np.ceil(min(np.arange(10 * ks[1], 10 * ks[-2] + 1) / 10, key=misfit)))
