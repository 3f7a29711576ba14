"""ComBat (Johnson, Li and Rabinovic 2007): each site's level and spread taken out of features."""

import numpy as np

from trajecta.arrays import Bools, Floats, Ints, true_spread

TOLERANCE, MOST_ROUNDS = 1e-8, 100
FEWEST_FEATURES = 3  # to learn a prior from


def harmonise(features: np.ndarray, sites: Ints, covariates: Floats, training: Bools) -> Floats:
    """For everyone, by what the training rows show. The effects of the covariates stay.

    A missing value stays so. A site with fewer than two training rows is left as it is.
    """
    values = np.array(features, np.float64)
    missing = np.isnan(values)
    if missing.any():
        known = np.maximum((~missing[training]).sum(axis=0), 1)
        values = np.where(missing, np.nansum(values[training], axis=0) / known, values)
    at_site = sites[:, None] == np.unique(sites[training])
    covariates = covariates - covariates[training].mean(axis=0)
    design = np.column_stack([at_site, covariates])[training]
    weights, count = np.linalg.pinv(design) @ values[training], at_site.shape[1]
    level = at_site[training].mean(axis=0) @ weights[:count]
    spread = true_spread((values[training] - design @ weights).std(axis=0), level)
    varies = spread > 0
    expected = (level + covariates @ weights[count:])[:, varies]
    scores = (values[:, varies] - expected) / spread[varies]
    for rows in at_site.T:
        if (rows & training).sum() > 1:
            shift, variance = _site_effects(scores[rows & training])
            scores[rows] = (scores[rows] - shift) / np.sqrt(np.where(variance > 1e-12, variance, 1))
    values[:, varies] = expected + scores * spread[varies]
    values[missing] = np.nan
    return values


def _site_effects(scores: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean and variance, drawn towards those of all features by empirical Bayes."""
    n, means, variances = len(scores), scores.mean(axis=0), scores.var(axis=0, ddof=1)
    if len(means) < FEWEST_FEATURES or variances.var() < 1e-24:
        return means, variances
    usual, spread = variances.mean(), variances.var(ddof=1)
    shape, scale = 2 + usual**2 / spread, usual + usual**3 / spread  # of an inverse gamma
    weight, shift, variance = n * means.var(ddof=1), means, variances
    for _ in range(MOST_ROUNDS):
        shift = (weight * means + variance * means.mean()) / np.maximum(weight + variance, 1e-300)
        squares = (n - 1) * variances + n * (means - shift) ** 2
        before, variance = variance, (squares / 2 + scale) / (n / 2 + shape - 1)
        if np.abs(variance - before).max() < TOLERANCE:
            break
    return shift, variance
