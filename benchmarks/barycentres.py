"""K-means with DTW barycentres on Trace and CBF: python -m benchmarks.barycentres

Trajecta's time is a whole job with its ten starts and silhouettes. Each peer makes one start,
and all of theirs take about half an hour.
"""

import os
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

import trajecta
from benchmarks import peers
from benchmarks.measure import print_machine, print_row, timed
from tests.examples import read_ucr
from trajecta.machine import available_cores

SEEDS = [*range(10)]


def ours(series, k, seed):
    method = {"algorithm": "kmeans", "k": k, "radius": None}
    spec = {"series": dict(enumerate(series.tolist())), "methods": [method], "scale": "none"}
    return trajecta.run(spec | {"evidence": False, "seed": seed}).labels().cluster


def main():
    print_machine()
    print_row("Data", "Library", "Mean time, s", "Mean ARI", "Ratio", header=True)
    for name, k in (("Trace", 4), ("CBF", 3)):
        values, truth = read_ucr(Path(os.environ["TRAJECTA_REFERENCE_DATA"]), name)
        ours(series := zscore(values, axis=1), k, 0)
        runs = {"Trajecta": [timed(partial(ours, series, k, seed)) for seed in SEEDS]}
        given = {"series": series, "k": k, "seeds": SEEDS, "threads": available_cores()}
        for library in ("tslearn", "aeon"):
            runs[library] = peers.call(peers.barycentres, library=library, **given)
        seconds = {library: np.mean([s for s, _ in found]) for library, found in runs.items()}
        for library, found in runs.items():
            rand = np.mean([adjusted_rand_score(truth, labels) for _, labels in found])
            ratio = seconds[library] / seconds["Trajecta"]
            print_row(name, library, f"{seconds[library]:.3g}", f"{rand:.3f}", f"{ratio:.1f}x")


if __name__ == "__main__":
    main()
