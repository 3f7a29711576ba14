"""Connectivity in the tangent space at the training people's mean (Varoquaux et al. 2010)."""

from collections.abc import Callable

import numpy as np

from trajecta.arrays import Bools, Singles
from trajecta.control import Control

SHRINKAGES = (0.1, 0.3, 0.6)  # that are tried within each training set
MOST_STEPS, TOLERANCE = 30, 2e-3


def tangent_vectors(
    correlations: Singles,
    shrinkage: float,
    training: Bools,
    control: Control,
    tolerance: float = TOLERANCE,
) -> Singles:
    """A row for each matrix: the upper triangle of its logarithm, once whitened by the mean.

    That is the geometric mean, at which the training people's logarithms average to zero.
    """
    size = correlations.shape[1]
    shrunk = (1 - shrinkage) * correlations + shrinkage * np.eye(size, dtype=np.float32)
    mean = shrunk[training].mean(axis=0)
    for _ in range(MOST_STEPS):
        control.report(0)
        whitener = _of_eigenvalues(lambda each: each**-0.5, mean)
        logs = _of_eigenvalues(np.log, whitener @ shrunk @ whitener)
        step = logs[training].mean(axis=0)
        if np.sqrt((step**2).mean()) < tolerance:
            break
        root = _of_eigenvalues(np.sqrt, mean)
        mean = root @ _of_eigenvalues(np.exp, step) @ root
    return np.asarray(logs[:, *np.triu_indices(size)])


def _of_eigenvalues(function: Callable[[Singles], np.ndarray], matrices: np.ndarray) -> Singles:
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray(vectors * function(values)[..., None, :] @ vectors.mT)
