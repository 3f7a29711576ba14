"""The elastic distances as their papers define them. Series are (length, channels)."""

import numpy as np
from scipy.stats import zscore


def allowed(shift, n, m, radius):
    return radius is None or min(0, m - n) - radius <= shift <= max(0, m - n) + radius


def last_cell(n, m, radius, cell):
    table = np.full((n + 1, m + 1), np.inf)
    table[0, 0] = 0
    for i, j in np.ndindex(n, m):
        if allowed(j - i, n, m, radius):
            table[i + 1, j + 1] = cell(i, j, table[i, j], table[i, j + 1], table[i + 1, j])
    return table[n, m]


def adtw(x, y, radius, warp_penalty=1):
    def cell(i, j, diagonal, up, left):
        return ((x[i] - y[j]) ** 2).sum() + min(diagonal, up + warp_penalty, left + warp_penalty)

    return last_cell(len(x), len(y), radius, cell) ** 0.5


def msm(x, y, radius, split_cost=1):
    def split(a, b, d):
        return split_cost + (0 if min(b, d) <= a <= max(b, d) else min(abs(a - b), abs(a - d)))

    def of_channel(a, b):
        def cell(i, j, diagonal, up, left):
            up, left = up + split(a[i], a[i - 1], b[j]), left + split(b[j], b[j - 1], a[i])
            return min(diagonal + abs(a[i] - b[j]), up, left)

        return last_cell(len(a), len(b), radius, cell)

    return sum(map(of_channel, x.T, y.T, strict=True))


def twe(x, y, radius, stiffness=0.001, edit_penalty=1, times=None):
    s, t = (np.r_[0, each] for each in times or (np.arange(len(x)) + 1, np.arange(len(y)) + 1))
    x, y, norm = np.vstack([0 * x[0], x]), np.vstack([0 * y[0], y]), np.linalg.norm

    def cell(i, j, diagonal, up, left):
        offsets = abs(s[i + 1] - t[j + 1]) + abs(s[i] - t[j])
        return min(
            diagonal + norm(x[i + 1] - y[j + 1]) + norm(x[i] - y[j]) + stiffness * offsets,
            up + norm(x[i + 1] - x[i]) + stiffness * (s[i + 1] - s[i]) + edit_penalty,
            left + norm(y[j + 1] - y[j]) + stiffness * (t[j + 1] - t[j]) + edit_penalty,
        )

    return last_cell(len(x) - 1, len(y) - 1, radius, cell)


def soft_dtw(x, y, radius, gamma=1):
    def soft(a, b):
        def cell(i, j, *before):
            return ((a[i] - b[j]) ** 2).sum() - gamma * np.logaddexp.reduce(
                np.divide(before, -gamma)
            )

        return last_cell(len(a), len(b), radius, cell)

    return max(0, soft(x, y) - soft(x, x) / 2 - soft(y, y) / 2)


def sbd(x, y, radius):
    def of_channel(a, b):
        if np.ptp(a) == 0 or np.ptp(b) == 0:
            return float(np.ptp(a) + np.ptp(b) > 0)
        products = np.correlate(zscore(b), zscore(a), "full") / np.sqrt(len(a) * len(b))
        shifts = range(1 - len(a), len(b))
        return 1 - products[[allowed(shift, len(a), len(b), radius) for shift in shifts]].max()

    return np.mean(list(map(of_channel, x.T, y.T, strict=True)))
