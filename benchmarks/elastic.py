"""The other elastic distances against their fastest peer: python -m benchmarks.elastic"""

from functools import partial

import numpy as np
from scipy.stats import zscore

from benchmarks import peers
from benchmarks.measure import print_machine, print_row, timed
from trajecta import pairwise_distances

CASES = [(1000, 24, 1), (320, 140, 1), (96, 1000, 1), (600, 24, 3)]  # series, length, channels


def ratio(distance, shape):
    series = zscore(np.random.default_rng(0).normal(size=shape).cumsum(axis=1), axis=1)
    first = pairwise_distances(series[:5], distance)
    repeats = 1 if distance == "soft_dtw" else 5
    ours, found = timed(partial(pairwise_distances, series, distance, threads=1), repeats)
    theirs = peers.call(peers.elastic, series=series, distance=distance)
    np.testing.assert_allclose(first, theirs["aeon"]["first"], rtol=1e-10)
    fastest = min(theirs, key=lambda name: theirs[name]["seconds"])
    star = "*" * (not np.allclose(first, theirs[fastest]["first"]))
    return f"{theirs[fastest]['seconds'] * len(found) / ours:.1f}x {fastest}{star}"


if __name__ == "__main__":
    print_machine()
    print_row("Distance", *(f"{length} × {channels}" for _, length, channels in CASES), header=True)
    for distance in ("adtw", "msm", "twe", "soft_dtw", "sbd"):
        print_row(distance, *(ratio(distance, shape) for shape in CASES))
    print("* Its distances differ from aeon's.")
