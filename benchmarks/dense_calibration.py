"""How often the verdict is right on long series: python -m benchmarks.dense_calibration [COUNT]"""

import sys

import numpy as np

from benchmarks.archive import RECIPE
from benchmarks.calibration import is_supported, print_table, rate
from trajecta.simulate.dense import ONE_GROUP, beats

PATIENTS = 150
SPECS = {
    name: {"methods": [{"representation": name}]}
    for name in ("dtw", "adtw", "msm", "twe", "soft_dtw", "sbd")
} | {
    "k-Shape": {"methods": [{"representation": "sbd", "algorithm": "kmeans"}]},
    "spectral": {"methods": [{"algorithm": "spectral"}]},
    "The recipe": {"methods": [RECIPE], "scale": "per_series"},
}


def two_kinds(n, rng):
    """A third of the patients have an inverted wave."""
    return beats(n, rng, wave=np.where(np.arange(n) % 3, 0.3, -0.3))


def with_gains(n, rng):
    return two_kinds(n, rng) * rng.lognormal(0, 0.5, (n, 1))


def main(count=100):
    groups = {"Two kinds of beat": two_kinds, "The same at unequal gains": with_gains}
    for title, kinds in {"One group": ONE_GROUP, "Groups": groups}.items():
        rows = (
            (name, [rate(count, is_supported, simulate, PATIENTS, spec) for spec in SPECS.values()])
            for name, simulate in kinds.items()
        )
        print_table(title, SPECS, rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
