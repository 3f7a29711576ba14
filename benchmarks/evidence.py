"""A default job with its evidence on pbcseq.csv, against a script: python -m benchmarks.evidence

The script makes the same draws, with the same starts per k, on dtaidistance, kmedoids and
scikit-learn, and spreads them over the cores. It is given the null cohorts for free.
"""

import os
import tempfile
from pathlib import Path

import kmedoids
import numpy as np
from dtaidistance import dtw_ndim
from joblib import Parallel, delayed
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score
from trajecta.trajectories.evidence.null import draw, fit_null

import trajecta
from benchmarks.interfaces import over_http
from benchmarks.measure import print_machine, timed
from tests.examples import PBC
from tests.harness import Embedded
from trajecta.registry import parse_spec
from trajecta.tables.reading import read_path
from trajecta.trajectories.cohort import build_cohort, read_biomarker
from trajecta.trajectories.filling import complete
from trajecta.trajectories.visits import read_visits


def cohorts(path):
    """The real series, then those of the job's 99 draws."""
    spec, logged = parse_spec(PBC), np.zeros(2, bool)
    visits = read_visits(read_path(path), spec)
    real = build_cohort(visits, {n: read_biomarker(visits, n) for n in spec.biomarkers}, {}, 10**9)
    rng = np.random.default_rng([0, 1])
    rng.choice(len(real.observed), len(real.observed), replace=False)
    null = fit_null(real.observed, logged, rng)
    drawn = [draw(null, real.observed, logged, np.random.default_rng([0, 3, i])) for i in range(99)]
    return [
        complete(each, real.times, spec.biomarkers, spec)[0].stack()
        for each in [real.observed, *drawn]
    ]


def cluster(square, k):
    starts = (kmedoids.fasterpam(square, k, random_state=seed, n_cpu=1) for seed in range(10))
    return min(starts, key=lambda found: found.loss).labels.astype(int)


def best_silhouette(series, resamples):
    square = squareform(
        dtw_ndim.distance_matrix_fast(series, window=2, compact=True, parallel=False)
    )
    rng, n = np.random.default_rng(0), len(series)
    for _ in range(resamples):
        members = np.unique(rng.integers(n, size=n))
        cluster(square[np.ix_(members, members)], 2)
    labelings = [cluster(square, k) for k in range(2, 7)]
    admissible = [labels for labels in labelings if np.bincount(labels).min() >= 0.05 * n]
    return max(silhouette_score(square, labels, metric="precomputed") for labels in admissible)


def main():
    print_machine()
    path = Path(os.environ["TRAJECTA_REFERENCE_DATA"]) / "cohorts/pbcseq.csv"
    library, result = timed(lambda: trajecta.run(PBC, path), 5)
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as service:
        http = over_http(service, path, PBC, 5).seconds
    work = list(zip(cohorts(path), [20, *[5] * 4, *[0] * 95], strict=True))
    theirs, scores = timed(
        lambda: Parallel(-1)(delayed(best_silhouette)(*each) for each in work), 3
    )
    same = np.isclose(scores, [result.evidence.silhouette, *result.evidence.null_silhouettes])
    print(f"{same.sum()} of {len(same)} cohorts have the script's best silhouette")
    print(f"Script {theirs:.2f} s")
    print(
        f"Library {library:.2f} s: {theirs / library:.1f}x; HTTP {http:.2f} s: {theirs / http:.1f}x"
    )
    assert same.mean() > 0.9


if __name__ == "__main__":
    main()
