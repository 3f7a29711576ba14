"""Plain implementations that the tests hold ours to, and that the benchmarks time."""

import math

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from sklearn import mixture


def scikit_mixture(points, k, bayesian):
    """scikit-learn's model with our ridge. It starts from KMeans(k, n_init=1, random_state=0)."""
    options = {"n_components": k, "reg_covar": 1e-6 * points.var(axis=0).mean(), "random_state": 0}
    if bayesian:
        return mixture.BayesianGaussianMixture(weight_concentration_prior=0.2, **options)
    return mixture.GaussianMixture(**options)


def numpy_phi2(x, ys):
    """The published estimator, for data without ties."""
    n = len(x)
    u, v = ((values.argsort(axis=-1).argsort(axis=-1) + 1) / n for values in (x, ys))
    j, c = np.arange(1, n + 1), ((n - 1) * (2 * n - 1) / (6 * n**2)) ** 2
    pairs = 1 - np.maximum(v[:, :, None], v[:, None, :])
    a = pairs.reshape(len(ys), -1) @ (1 - np.maximum.outer(u, u)).ravel() / n**2
    b = (1 - v**2 - (1 - v) / n) @ (1 - u**2 - (1 - u) / n) / (2 * n)
    d = ((1 - j / n) ** 2 * (2 * j - 1)).sum() / n**2 + c
    return (a - b + c) / (d - 2 / n * (((n * (n - 1) - j * (j - 1)) / (2 * n**2)) ** 2).sum())


def numpy_despike(courses, threshold):
    g = np.array([1 + 3**0.5, 3 + 3**0.5, 3 - 3**0.5, 1 - 3**0.5]) / 8
    h, levels = g[::-1] * [1, -1, 1, -1], range(math.ceil(math.log2(len(courses))) - 1)

    def convolve(taps, signal, stride):
        return sum(tap * np.roll(signal, at * stride, axis=0) for at, tap in enumerate(taps))

    def near(marks, steps=(-2, -1, 0, 1, 2)):
        return np.logical_or.reduce([np.roll(marks, step, axis=0) for step in steps])

    smooth, details = np.vstack([courses, courses[::-1]]), []
    for level in levels:
        details.append(convolve(h, smooth, 2**level))
        smooth = convolve(g, smooth, 2**level)
    aligned = [np.roll(each, 1 - 3 * 2**level, axis=0) for level, each in enumerate(details)]
    for sign in (1, -1):
        marks = []
        for a in (sign * each for each in aligned):
            high, low = (f(a, 5, axis=0, mode="wrap") for f in (maximum_filter1d, minimum_filter1d))
            marks.append((a > threshold) & ((a >= high / 2) | (low >= 0)))
        for level in levels:
            support = near(marks[level], (-2, -1, 1, 2)) & (level != 1)
            for other in {level - 1, level + 1 if level != 1 else 0} & set(levels):
                support |= near(marks[other])
            confirmed = marks[level] & support
            marks[level] = confirmed if level == 1 else marks[level]
            details[level][np.roll(confirmed, 3 * 2**level - 1, axis=0)] = 0
    for level in reversed(levels):
        smooth = convolve(h, details[level], -(2**level)) + convolve(g, smooth, -(2**level))
    return smooth[: len(courses)]
