"""Cohorts that resemble the real one in everything but clusters.

A Gaussian copula ties together a margin for each step and biomarker. A margin is a kernel density,
widened until it has one mode and then shrunk back to the observed variance. Ceilings, floors and
whole-number scores are undone first and put back afterwards, since both look like clusters. A drawn
cohort has the real one's gaps.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from trajecta.arrays import Bools, Floats
from trajecta.distance.series import Series

SCORES = np.linspace(-4, 4, 161)  # the normal scores at which each margin is tabulated
BINS = 512
# Smoothing a skewed margin until every outlier merges in would make it symmetric, and real skew
# would then pass for clusters. So modes in the tails, and very small ones, do not count.
TAIL, MINOR_MODES = 0.05, 0.01


@dataclass
class NullModel:
    """Columns are steps times biomarkers; the last three fields are per biomarker."""

    loadings: Floats  # (factors, columns); each column has length 1
    quantiles: Floats  # (columns, SCORES), on the transformed scale
    grain: Floats  # the spacing of a score's values in original units, or 0
    anchor: Floats  # one of those values
    bounds: Floats  # (2, biomarkers) in original units; infinite where there is none


def fit_null(observed: Series, logged: Bools, rng: np.random.Generator) -> NullModel:
    table = _as_table(observed)
    grain, anchor, low, high = np.array([_granularity(c) for c in observed.values.T]).T
    columns = table.reshape(len(table), -1)
    channel = np.arange(columns.shape[1]) % observed.channels
    loosened = columns + rng.uniform(-0.5, 0.5, columns.shape) * grain[channel]
    loosened = np.where(
        logged[channel], np.log(np.maximum(loosened, np.abs(columns) / 2 + 1e-300)), loosened
    )

    scores, quantiles = np.full(columns.shape, np.nan), np.zeros((columns.shape[1], len(SCORES)))
    for at, column in enumerate(columns.T):
        if (known := ~np.isnan(column)).any():
            at_bound = (column[known] <= low[channel[at]]) | (column[known] >= high[channel[at]])
            scores[known, at], values = _latent(column[known], loosened[known, at], at_bound)
            quantiles[at] = _unimodal_quantiles(values)
    return NullModel(_loadings(scores), quantiles, grain, anchor, np.array([low, high]))


def draw(null: NullModel, observed: Series, logged: Bools, rng: np.random.Generator) -> Series:
    """A cohort without clusters, in original units and with the gaps of `observed`."""
    n, channels = len(observed), observed.channels
    latent = rng.standard_normal((n, len(null.loadings))) @ null.loadings
    place = np.clip((latent - SCORES[0]) / (SCORES[1] - SCORES[0]), 0, len(SCORES) - 1.001)
    below, columns = place.astype(np.int64), np.arange(latent.shape[1])
    left, right = null.quantiles[columns, below], null.quantiles[columns, below + 1]
    values = (left + (place - below) * (right - left)).reshape(n, -1, channels)
    values = values[observed.owners, observed.steps]
    values[:, logged] = np.exp(values[:, logged])
    grain = np.where(null.grain > 0, null.grain, 1)
    rounded = null.anchor + np.round((values - null.anchor) / grain) * grain
    values = np.where((null.grain > 0) & ~(logged & (rounded <= 0)), rounded, values)
    values = np.clip(values, *null.bounds)
    return Series(np.where(np.isnan(observed.values), np.nan, values), observed.offsets)


def _as_table(observed: Series) -> Floats:
    table = np.full((len(observed), observed.lengths.max(), observed.channels), np.nan)
    table[observed.owners, observed.steps] = observed.values
    return table


def _granularity(values: Floats) -> tuple[float, float, float, float]:
    """A biomarker's grain, its commonest value, and its floor and ceiling."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    common = counts >= max(3, 0.005 * counts.sum())
    is_score = common.sum() > 1 and counts[common].sum() >= 0.8 * counts.sum()
    grain = np.quantile(np.diff(distinct[common]), 0.5, method="lower") if is_score else 0.0
    piled = counts >= max(3, 0.02 * counts.sum())
    low, high = distinct[0] if piled[0] else -np.inf, distinct[-1] if piled[-1] else np.inf
    return grain, distinct[counts.argmax()], low, high


def _latent(column: Floats, loosened: Floats, at_bound: Bools) -> tuple[Floats, Floats]:
    """Normal scores, and the values as they might have been without rounding or bounds.

    Tied values share their mean score, divided by the reliability that ties cost, so that the
    covariance of two columns' scores estimates that of the latent normals.
    """
    order = np.lexsort((loosened, column))
    spread_out = np.empty(len(column))
    spread_out[order] = ndtri((np.arange(len(column)) + 0.5) / len(column))
    tie = rankdata(column, "dense").astype(np.int64) - 1
    shared = (np.bincount(tie, spread_out) / np.bincount(tie))[tie]
    if np.ptp(column) == 0:
        return np.zeros(len(column)), loosened
    scores = shared * spread_out.std() / shared.var()
    inside = ~at_bound
    if at_bound.any() and inside.sum() > 2:
        slope = np.polyfit(spread_out[inside], loosened[inside], 1)[0]
        edge = np.clip(spread_out, spread_out[inside].min(), spread_out[inside].max())
        at_edge = np.where(spread_out > edge, loosened[inside].max(), loosened[inside].min())
        loosened = np.where(at_bound, at_edge + slope * (spread_out - edge), loosened)
    return scores, loosened


def _loadings(scores: Floats) -> Floats:
    """A factor of the correlation matrix."""
    known = ~np.isnan(scores)
    filled = np.where(known, scores, 0)
    if scores.shape[1] > 1000:  # too many to decompose: the patients themselves are the factors
        loadings = filled
    else:
        # Each pair of columns is scaled on the patients that have both.
        squares = np.maximum((filled**2).T @ known, 1e-12)
        inflation = np.sqrt(
            np.maximum((filled**2).sum(axis=0) / np.maximum(known.sum(axis=0), 1), 1)
        )
        correlation = (
            filled.T @ filled / np.sqrt(squares * squares.T) * np.outer(inflation, inflation)
        )
        np.fill_diagonal(correlation, 1)
        sizes, directions = np.linalg.eigh(np.clip(correlation, -1, 1))
        # The symmetric root, which unlike the eigenvectors has no arbitrary signs.
        loadings = directions * np.sqrt(np.maximum(sizes, 0)) @ directions.T
    return np.asarray(loadings / np.maximum(np.linalg.norm(loadings, axis=0), 1e-12))


def _unimodal_quantiles(values: Floats) -> Floats:
    mean, spread = values.mean(), values.std()
    if spread <= 1e-12 * abs(mean):
        return np.full(len(SCORES), mean)
    standard = (values - mean) / spread
    edges = np.linspace(standard.min() - 5, standard.max() + 5, BINS + 1)
    spectrum = np.fft.rfft(np.histogram(standard, edges)[0] / len(values))
    widths = np.geomspace(0.08, 2, 36)
    frequencies = 2 * np.pi * np.fft.rfftfreq(BINS, edges[1] - edges[0])
    densities = np.fft.irfft(spectrum * np.exp(-0.5 * np.outer(widths, frequencies) ** 2)).clip(
        1e-15
    )
    # What stands above a density that only ever falls on both sides of its peak.
    after = np.arange(BINS) >= densities.argmax(axis=1)[:, None]
    falling = np.minimum.accumulate(np.where(after, densities, 1), axis=1)
    rising = np.minimum.accumulate(np.where(after, 1, densities)[:, ::-1], axis=1)[:, ::-1]
    low, high = np.searchsorted(edges, np.quantile(standard, [TAIL, 1 - TAIL]))
    in_other_modes = (densities - np.minimum(falling, rising))[:, low - 1 : high].sum(axis=1)
    chosen = np.argmax(np.append(in_other_modes[:-1] <= MINOR_MODES, True))
    smooth = np.interp(ndtr(SCORES), np.append(0, np.cumsum(densities[chosen])), edges)
    return np.asarray(mean + spread * smooth / np.hypot(1, widths[chosen]))
