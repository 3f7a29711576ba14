"""Correlations between regions in sliding windows. They do not depend on any label."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trajecta.arrays import Floats, Ints, Singles

LARGEST_R = 1 - 1e-6  # keeps Fisher's z finite
BLOCK = 500_000  # correlations at once, which stay in the cache


def taper(window: int, sigma: float) -> Floats:
    """A rectangle of `window` samples, blurred by a Gaussian that reaches out five sigmas."""
    reach = np.arange(-np.ceil(5 * sigma), np.ceil(5 * sigma) + 1)
    return np.convolve(np.ones(window), np.exp(-0.5 * (reach / (sigma or 1)) ** 2))


def correlate(courses: Floats, weights: Floats, window: int, step: int, fisher_z: bool) -> Singles:
    """A row for each window and a column for each pair of regions.

    It is a true weighted correlation, and nothing wraps around the scan's ends. A region that is
    constant in a window correlates 0 with all others.
    """
    margin, regions = (len(weights) - window) // 2, courses.shape[1]
    padded = np.pad(courses - courses.mean(axis=0), ((margin, margin), (0, 0)))
    frames = sliding_window_view(padded, len(weights), axis=0)[::step]
    shares = (
        sliding_window_view(np.pad(np.ones(len(courses)), margin), len(weights))[::step] * weights
    )
    shares /= shares.sum(axis=1, keepdims=True)
    pairs = np.ravel_multi_index(np.triu_indices(regions, 1), (regions, regions))
    floor = 1e-10 * np.abs(courses).max(axis=0)[:, None]
    out, size = np.empty((len(frames), len(pairs)), np.float32), 1 + BLOCK // regions**2
    for start in range(0, len(frames), size):
        values, share = frames[start : start + size], shares[start : start + size, None]
        values = (values - np.einsum("wrt,wot->wro", values, share)) * np.sqrt(share)
        norms = np.sqrt(np.einsum("wrt,wrt->wr", values, values))[:, :, None]
        unit = (values / np.where(norms > floor, norms, np.inf)).astype(np.float32)
        r = (unit @ unit.transpose(0, 2, 1).copy()).reshape(len(unit), -1).take(pairs, axis=1)
        if fisher_z:
            r = np.clip(r, -LARGEST_R, LARGEST_R)
            r = 0.5 * np.log((1 + r) / (1 - r))  # numpy's arctanh is several times slower
        out[start : start + size] = r
    return out


def exemplars(windows: Singles) -> Ints:
    """The windows at which the spread across edges peaks; at least one."""
    spread = windows.std(axis=1)
    peaks = 1 + np.flatnonzero((spread[1:-1] > spread[:-2]) & (spread[1:-1] > spread[2:]))
    return peaks if len(peaks) else spread.argmax(keepdims=True)
