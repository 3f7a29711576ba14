"""Clustering the UCR archive's sets: python -m benchmarks.archive [recipe|kmeans] [FOLDER]

A folder has a file NAME.tsv.gz for each set, with the label first, and published_ari.csv.
"""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

import trajecta
from benchmarks import peers
from benchmarks.measure import print_machine, print_row, timed
from trajecta.models import KMeans

RECIPE = {"algorithm": "spectral", "representation": "msm", "slopes": True}
SEEDS = [0, 1, 2]


def sets(folder):
    for path in sorted(folder.glob("*.tsv.gz")):
        table = np.loadtxt(path)
        yield path.name.split(".")[0], table[:, 1:], table[:, 0], len(set(table[:, 0]))


def by_recipe(series, k, seed):
    spec = {"series": {f"{at:05}": each for at, each in enumerate(series.tolist())}, "seed": seed}
    spec |= {"scale": "per_series", "methods": [RECIPE | {"k": k}], "evidence": False}
    spec["missing"] = {"value": []}  # one set has a true -1 among its counts
    return trajecta.run(spec).labels().cluster


def recipe(folder):
    found = {
        name: np.mean([adjusted_rand_score(truth, by_recipe(series, k, seed)) for seed in SEEDS])
        for name, series, truth, k in sets(folder)
    }
    table = pd.read_csv(folder / "published_ari.csv", index_col=0).loc[list(found)]
    table.insert(0, "Trajecta", found)
    print_row("Set", *table.columns, header=True)
    for name, row in [*table.iterrows(), ("Mean", table.mean())]:
        print_row(name, *row.round(3))


def fit(series, k, seed, options):
    model = KMeans(k, threads=1, random_state=seed, **options).fit(series[: 3 * k])  # compiles
    return timed(partial(model.fit_predict, series))


def kmeans(folder):
    """Estimators on one thread. The peers have their defaults, with which KASBA has no band."""
    ours = {
        "k-Shape": ("tslearn", {"distance": "sbd"}),
        "MSM": ("KASBA", {"distance": "msm"}),
        "MSM, no band": ("KASBA", {"distance": "msm", "radius": None}),
    }
    given = [(zscore(values, axis=1), k) for _, values, _, k in sets(folder)]
    found = {
        library: peers.call(peers.kmeans, library=library, sets=given, seeds=SEEDS)
        for library in ("tslearn", "KASBA")
    }
    for name, (_, options) in ours.items():
        found[name] = [[fit(*each, seed, options) for seed in SEEDS] for each in given]
    truths = [truth for _, _, truth, _ in sets(folder)]
    runs = {
        name: [
            (seconds, adjusted_rand_score(truth, labels))
            for truth, seeds in zip(truths, by_set, strict=True)
            for seconds, labels in seeds
        ]
        for name, by_set in found.items()
    }
    print_row(
        "K-means", "Mean time, s", "Mean ARI", "Peer", "Its time", "Its ARI", "Ratio", header=True
    )
    for name, (peer, _) in ours.items():
        own, theirs = np.mean(runs[name], axis=0), np.mean(runs[peer], axis=0)
        print_row(name, *own.round(3), peer, *theirs.round(3), f"{theirs[0] / own[0]:.1f}x")


if __name__ == "__main__":
    print_machine()
    default = Path(os.environ.get("TRAJECTA_REFERENCE_DATA", ".")) / "ucr/pooled"
    tables = {each.__name__: each for each in (recipe, kmeans)}
    for name in sys.argv[1:2] or tables:
        tables[name](Path(sys.argv[2]) if sys.argv[2:] else default)
