"""Gaussian mixtures with full covariances, by EM or by variational inference (Bishop 2006, 10.2).

From the same start the answers are scikit-learn's. It is quicker because it multiplies by
triangular and symmetric matrices as such, and leaves out items that have no share in a component.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import betaln, digamma, gammaln, xlogy

from trajecta.arrays import Floats, for_kernel
from trajecta.compiled import kernel
from trajecta.control import Control, library_threads
from trajecta.errors import FitError

MAX_ROUNDS, TOLERANCE = 100, 1e-3
CONCENTRATION = 0.2  # of the Bayesian mixture's Dirichlet process
NEGLIGIBLE = 1e-12


class Mixture(NamedTuple):
    """A component's log density is `offset - |whitener (x - mean)|² / 2`."""

    means: Floats
    whiteners: Floats
    offsets: Floats
    score: float = 0.0  # what the rounds raise: the mean log likelihood, or a part of the bound


def fit_mixture(features: Floats, shares: Floats, bayesian: bool, control: Control) -> Mixture:
    """`shares` starts it off, with a row for each component and a column for each item."""
    ridge = ridge_for(features)
    prior = (features.mean(axis=0), np.atleast_2d(np.cov(features.T))) if bayesian else None
    # On few features, threads cost more than they give.
    with library_threads(control.threads if features.shape[1] > 200 else 1):
        mixture, score = maximise(features, shares, ridge, prior), -np.inf
        for done in range(MAX_ROUNDS):
            control.report(done / MAX_ROUNDS)
            shares, likelihood = responsibilities(mixture, features)
            mixture, before = maximise(features, shares, ridge, prior), score
            score = mixture.score - xlogy(shares, shares).sum() if bayesian else likelihood
            if abs(score - before) < TOLERANCE:
                break
    return mixture._replace(score=score)


def ridge_for(features: Floats) -> Floats:
    """It follows the data's scale: a fixed one would swamp unscaled ratios."""
    return np.asarray(1e-6 * features.var(axis=0).mean() * np.eye(features.shape[1]))


def squared_distances(mixture: Mixture, features: Floats) -> Floats:
    """Mahalanobis's, with a row for each component and a column for each item."""
    squares = np.empty((len(mixture.means), len(features)))
    size = max(1024, 40_000 // features.shape[1])
    for start in range(0, len(features), size):  # in blocks that stay in the cache
        block = features[start : start + size]
        for at, (mean, whitener) in enumerate(zip(mixture.means, mixture.whiteners, strict=True)):
            white = blas.dtrmm(1, whitener, (block - mean).T, lower=True, overwrite_b=True).T
            squares[at, start : start + size] = np.einsum("ij,ij->i", white, white)
    return squares


def responsibilities(mixture: Mixture, features: Floats) -> tuple[Floats, float]:
    """Each component's share in each item, and the mean log likelihood."""
    logs = mixture.offsets[:, None] - squared_distances(mixture, features) / 2
    peak = logs.max(axis=0)
    shares = np.exp(np.maximum(logs - peak, -100))  # further down, exp is slow and all but 0
    totals = shares.sum(axis=0)
    return shares / totals, float((peak + np.log(totals)).mean())


def maximise(
    features: Floats, shares: Floats, ridge: Floats, prior: tuple[Floats, Floats] | None = None
) -> Mixture:
    d, sizes = features.shape[1], shares.sum(axis=1) + 1e-15
    means, whiteners = shares @ features / sizes[:, None], []
    for size, mean, share in zip(sizes, means, shares, strict=True):
        spread = _weighted_deviations(for_kernel(features), mean, for_kernel(share))
        covariance = spread.T @ spread / size + ridge
        if prior:
            shift = np.outer(mean - prior[0], mean - prior[0]) / (1 + size)
            covariance = (prior[1] + size * (covariance + shift)) / (d + size)
        factor, failed = lapack.dpotrf(covariance, lower=True, clean=True)
        if failed:
            raise FitError("A component of the mixture collapsed.")
        whiteners.append(lapack.dtrtri(factor, lower=True)[0])
    volumes = np.array([np.log(np.diag(each)).sum() for each in whiteners])
    if not prior:
        offsets = np.log(sizes / sizes.sum()) + volumes - d / 2 * np.log(2 * np.pi)
        return Mixture(means, np.array(whiteners), offsets)
    means = (prior[0] + sizes[:, None] * means) / (1 + sizes[:, None])
    return Mixture(means, np.array(whiteners), *_variational(sizes, volumes, d))


@kernel
def _weighted_deviations(features: Floats, mean: Floats, share: Floats) -> Floats:
    """Of the items that have a share, times its root."""
    out, count = np.empty_like(features), 0
    for item in range(len(features)):
        if share[item] > NEGLIGIBLE:
            root = np.sqrt(share[item])
            for column in range(len(mean)):
                out[count, column] = (features[item, column] - mean[column]) * root
            count += 1
    return out[:count]


def _variational(sizes: Floats, volumes: Floats, d: int) -> tuple[Floats, float]:
    """The offsets, and the part of the lower bound that does not depend on the items' shares."""
    freedom, taken = d + sizes, 1 + sizes
    rest = CONCENTRATION + sizes.sum() - np.cumsum(sizes)  # the stick that later components break
    passed = np.append(0, np.cumsum(digamma(rest) - digamma(taken + rest))[:-1])
    weights = digamma(taken) - digamma(taken + rest) + passed
    halves, volumes = (freedom - np.arange(d)[:, None]) / 2, volumes - d / 2 * np.log(freedom)
    expected = (d * np.log(2) + digamma(halves).sum(axis=0) - d / taken) / 2
    wishart = freedom * (volumes + d / 2 * np.log(2)) + gammaln(halves).sum(axis=0)
    bound = (wishart + betaln(taken, rest) - d / 2 * np.log(taken)).sum()
    return weights + volumes - d / 2 * np.log(2 * np.pi) + expected, bound
