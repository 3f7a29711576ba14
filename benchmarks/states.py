"""Connectivity states at 314 people × 162 samples × 47 components: python -m benchmarks.states"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from joblib import Parallel, delayed
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.measure import memory_of, peak_memory, print_machine, print_row, ratio, timed
from tests.harness import Embedded
from tests.oracles import scikit_mixture
from tests.scans import correlate
from trajecta.connectivity.states.fitting import principal_scores
from trajecta.connectivity.windows import taper
from trajecta.control import Control
from trajecta.distances.euclidean import Euclidean
from trajecta.models.kernels.chain import build_tree
from trajecta.models.kernels.em import fit_mixture, responsibilities
from trajecta.simulate.states import as_zip, simulate_states
from trajecta.statistics.classifiers import CLASSIFIERS

ALGORITHMS = ("kmeans", "gmm", "bayesian_gmm", "dbscan", "ward")
WARD_WINDOWS = 10_000  # all 44,274 would take SciPy 16 GB


def script_windows(scan):
    weights = taper(22, 3)
    frames = sliding_window_view(np.pad(scan, ((15, 15), (0, 0))), len(weights), axis=0)
    shares = (sliding_window_view(np.pad(np.ones(len(scan)), 15), len(weights)) * weights)[:, None]
    centred = frames - (frames * shares).sum(axis=2, keepdims=True) / shares.sum(
        axis=2, keepdims=True
    )
    covariance = (centred * shares) @ centred.transpose(0, 2, 1)
    spread, (a, b) = np.sqrt(np.einsum("wii->wi", covariance)), np.triu_indices(scan.shape[1], 1)
    return np.arctanh(covariance[:, a, b] / spread[:, a] / spread[:, b]).astype(np.float32)


def script_fold(windows, peaks, static, is_case, train, test):
    edges = windows.shape[2]
    first = KMeans(5, n_init=10, random_state=0).fit(windows[train][peaks[train]])
    rows = windows[train].reshape(-1, edges)
    states = KMeans(5, init=first.cluster_centers_).fit_predict(rows)
    if len(test) == 0:
        return None
    cells = states + 5 * np.repeat(is_case[train], windows.shape[1])
    centres = np.array([rows[cells == cell].mean(axis=0) for cell in np.unique(cells)])
    betas, areas = windows.mean(axis=1) @ np.linalg.pinv(centres), []
    for x in (betas, static):
        grid = {"svc__C": np.array([1, 0.1, 10, 100]) / x.shape[1]}
        model = GridSearchCV(
            make_pipeline(StandardScaler(), SVC(kernel="linear")), grid, cv=3, scoring="roc_auc"
        )
        areas.append(
            roc_auc_score(
                is_case[test], model.fit(x[train], is_case[train]).decision_function(x[test])
            )
        )
    return areas


def script(people, scans):
    """The states of everyone, and ten folds. It makes no tables, tests or scan over k."""
    windows = np.array([script_windows(scan) for scan in scans])
    is_case = (people.group != "control").to_numpy()
    spread, peaks = windows.std(axis=2), np.zeros(windows.shape[:2], bool)
    peaks[:, 1:-1] = (spread[:, 1:-1] > spread[:, :-2]) & (spread[:, 1:-1] > spread[:, 2:])
    static = np.arctanh([np.corrcoef(scan.T)[np.triu_indices(47, 1)] for scan in scans])
    folds = [
        *StratifiedKFold(10, shuffle=True, random_state=0).split(is_case, is_case),
        (np.arange(314), []),
    ]
    found = Parallel(-1)(
        delayed(script_fold)(windows, peaks, static, is_case, *fold) for fold in folds
    )
    return np.mean(found[:-1], axis=0)


def jobs(people, scans):
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as service:

        def run(algorithm, data):
            spec = {
                "analysis": "connectivity_states",
                "control": "control",
                "methods": [{"algorithm": algorithm}],
            }
            job = service.api.run(spec | {"dataset": service.api.upload(data)})
            return [row["auc"] for row in service.api.get(f"{job}/result").json()["classification"]]

        run("kmeans", as_zip(*simulate_states(30, 60, 10)))  # compiles the kernels
        data = as_zip(people, scans)
        ours, areas = timed(lambda: run("kmeans", data))
        others = {
            name: timed(lambda name=name: run(name, data))[0] for name in ("gmm", "bayesian_gmm")
        }
    theirs, expected = timed(lambda: script(people, scans))
    np.testing.assert_allclose(areas, expected, atol=0.03)
    print(f"K-means: {ratio(theirs, ours)}; AUC {areas[0]:.3f}")
    for name, seconds in others.items():
        print(
            f"{name}, 10 folds: {seconds:.1f} s, {seconds / ours:.1f} times the k-means job",
            flush=True,
        )


def mixtures(windows):
    points = principal_scores(windows, np.arange(len(windows)), 20, 0)
    for bayesian in (False, True):

        def with_ours(bayesian=bayesian):
            start = KMeans(5, n_init=1, random_state=0).fit_predict(points)
            return responsibilities(
                fit_mixture(points, np.eye(5)[:, start], bayesian, Control()), points
            )[0]

        ours, shares = timed(with_ours)
        theirs, labels = timed(lambda b=bayesian: scikit_mixture(points, 5, b).fit_predict(points))
        assert (shares.argmax(axis=0) == labels).mean() > 0.999
        print(f"Mixture, bayesian={bayesian}: {ratio(theirs, ours)}")


def ward(windows):
    def with_ours(rows):
        return build_tree(
            Euclidean().pairwise_in_float32(rows, np.arange(len(rows)), Control()),
            len(rows),
            "ward",
            Control(),
        )

    with_ours(windows[:50])
    process, figures = psutil.Process(), []
    for build in (with_ours, lambda rows: hierarchy.linkage(rows, "ward")):
        before, started = memory_of([process]), time.perf_counter()
        with peak_memory(lambda: [process]) as peak:
            tree = build(windows[:WARD_WINDOWS])
        figures.append((time.perf_counter() - started, peak[0] - before, tree))
    (ours, our_bytes, tree), (theirs, their_bytes, expected) = figures
    # The order of merges of nearly one height may swap; the joining height of every pair may not.
    np.testing.assert_allclose(hierarchy.cophenet(tree), hierarchy.cophenet(expected), rtol=1e-4)
    print(f"Ward: {ratio(theirs, ours)}, in {our_bytes / their_bytes:.0%} of its memory")


def table(people, scans):
    """Every algorithm's betas under every classifier."""
    methods = [{"algorithm": name} for name in ALGORITHMS]
    classify = {"classifiers": list(CLASSIFIERS), "folds": 3}
    spec = {"analysis": "connectivity_states", "control": "control", "step": 5}
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as service:
        spec["dataset"] = service.api.upload(as_zip(people, scans))
        job = service.api.run(spec | {"methods": methods, "classify": classify})
        rows = pd.DataFrame(service.api.get(f"{job}/result").json()["classification"])
    areas = rows.fillna({"algorithm": "static"}).pivot(
        index="classifier", columns="algorithm", values="auc"
    )
    print_row("Classifier", *ALGORITHMS, "static", header=True)
    for name in CLASSIFIERS:
        print_row(name, *areas.loc[name, [*ALGORITHMS, "static"]].map("{:.2f}".format))


def main(parts):
    print_machine()
    people, scans = simulate_states(314, 162, 47)
    for part in (jobs, table):
        if part.__name__ in parts:
            part(people, scans)
    windows = np.concatenate([correlate(scan) for scan in scans])
    for part in (mixtures, ward):
        if part.__name__ in parts:
            part(windows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["jobs", "table", "mixtures", "ward"])
