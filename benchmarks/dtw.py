"""The DTW kernel against five other libraries: python -m benchmarks.dtw"""

from functools import partial

import numpy as np
from dtaidistance import dtw, dtw_ndim

from benchmarks import peers
from benchmarks.measure import print_machine, print_row, timed
from trajecta import dtw_distances

PEERS = ("dtaidistance", "aeon", "tslearn", "wildboar", "tsdistances")
# Series, length (None for 20 to 200), channels, radius
CASES = [
    (4000, 5, 1, None),
    (3000, 5, 6, None),
    (1000, 24, 3, None),
    (240, 140, 1, None),
    (500, 140, 1, 14),
    (80, 1000, 1, None),
    (100, 1000, 1, 100),
    (160, 200, 8, None),
    (300, None, 1, None),
]


def simulate(count, length, channels):
    rng = np.random.default_rng(0)
    if length is None:
        return [rng.normal(size=n).cumsum() for n in rng.integers(20, 201, count)]
    series = rng.normal(size=(count, length, channels)).cumsum(axis=1)
    return series if channels > 1 else series[:, :, 0].copy()


def with_dtaidistance(series, radius):
    module = dtw if series[0].ndim == 1 else dtw_ndim
    window = None if radius is None else radius + 1
    return module.distance_matrix_fast(series, window=window, compact=True, parallel=False)


def main():
    print_machine()
    print_row("Length × channels", "Radius", "Trajecta, s", *PEERS, "Second thread", header=True)
    for count, length, channels, radius in CASES:
        series = simulate(count, length, channels)
        theirs, expected = timed(partial(with_dtaidistance, series, radius), 2)
        one, found = timed(partial(dtw_distances, series, radius, threads=1), 9)
        two, _ = timed(partial(dtw_distances, series, radius, threads=2), 9)
        np.testing.assert_allclose(found, expected, rtol=1e-12)
        ratios = {"dtaidistance": f"{theirs / one:.1f}x"}
        for name, other in peers.call(peers.distances, series=series, radius=radius).items():
            agrees = np.allclose(other["first"], dtw_distances(series[:5], radius), rtol=1e-9)
            ratios[name] = f"{other['seconds'] * len(found) / one:.1f}x" + "*" * (not agrees)
        shape, band = f"{length or '20–200'} × {channels}", "none" if radius is None else radius
        cells = (ratios.get(name, "") for name in PEERS)
        print_row(shape, band, f"{one:.3f}", *cells, f"{one / two:.2f}x")
    print("* Its distances differ from dtaidistance's.")


if __name__ == "__main__":
    main()
