"""Whole jobs with our Lloyd's algorithm and DBSCAN, and with scikit-learn's in their place."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.spatial.distance import squareform
from sklearn import cluster

import trajecta
from benchmarks.measure import print_machine, print_row, timed
from trajecta.models.kernels import lloyd
from trajecta.simulate.adni import simulate_cohort
from trajecta.simulate.states import as_zip, simulate_states

COHORT = {"columns": {"patient": "RID", "time": "M"}, "biomarkers": ["MMSE", "Hippocampus"]}


def partition(model, features, rows):
    model.fit(features if rows is None else features[rows])
    return lloyd.Partition(model.cluster_centers_, model.labels_.astype(np.int64), model.inertia_)


def best_of(features, k, starts, seed, control, rows=None, metric="euclidean"):
    return partition(cluster.KMeans(k, n_init=starts, random_state=seed, tol=0), features, rows)


def refine(features, centres, control, rows=None, metric="euclidean"):
    return partition(cluster.KMeans(len(centres), init=centres, n_init=1, tol=0), features, rows)


class DensityGraph:
    def __init__(self, condensed, n, most, control):
        self.square = squareform(condensed)
        self.reach = np.sort(np.partition(self.square, most - 1, axis=1)[:, :most], axis=1)

    def core_distances(self, min_samples):
        return self.reach[:, min_samples - 1]

    def labels(self, eps, min_samples):
        model = cluster.DBSCAN(eps, min_samples=min_samples, metric="precomputed")
        return model.fit_predict(self.square)


def main(folder):
    print_machine()
    (scans := folder / "scans.zip").write_bytes(as_zip(*simulate_states(314, 162, 47)))
    jobs = {
        "States of 314 people": ({"analysis": "connectivity_states", "control": "control"}, scans)
    }
    for method in ({"algorithm": "kmeans", "representation": "visits"}, {"algorithm": "dbscan"}):
        for patients in (400, 5000):
            name = f"{method['algorithm']}, {patients:,} patients"
            jobs[name] = COHORT | {"methods": [method]}, simulate_cohort(patients)
    print_row("Job", "Ours, s", "With scikit-learn's", header=True)
    for name, job in jobs.items():
        ours, _ = timed(lambda job=job: trajecta.run(*job), 2)
        with (
            patch.multiple(lloyd, best_of=best_of, refine=refine),
            patch("trajecta.models.dbscan.DensityGraph", DensityGraph),
        ):
            theirs, _ = timed(lambda job=job: trajecta.run(*job))
        print_row(name, f"{ours:.2f}", f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
