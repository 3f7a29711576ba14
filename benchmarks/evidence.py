"""A default job with its evidence on pbcseq.csv, against a script: python -m benchmarks.evidence

The script makes the same search, resamples and cohorts without clusters, with the same starts per
k, on dtaidistance, kmedoids and scikit-learn, and spreads them over the cores. It is given the
filled series for free, and makes no test for gaps.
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

import trajecta
from benchmarks.interfaces import over_http
from benchmarks.measure import print_machine, timed
from tests.examples import PBC
from tests.harness import Embedded
from trajecta.cohort.cohort import build_cohort, read_biomarker
from trajecta.cohort.preparation import learn_preparation
from trajecta.cohort.visits import read_visits
from trajecta.distances import DTW
from trajecta.distances.space import Space
from trajecta.evidence.stability import null_cohort
from trajecta.io.reading import read_path
from trajecta.registry import parse_spec


def cohorts(path):
    """The real series, then four cohorts without clusters."""
    spec = parse_spec(PBC)
    visits = read_visits(read_path(path), spec)
    real = build_cohort(visits, {n: read_biomarker(visits, n) for n in spec.biomarkers}, {}, 10**9)
    _, series = learn_preparation(real, spec)
    space, rng = Space(series, DTW()), np.random.default_rng(0)
    return [series.stack(), *(null_cohort(space, rng).items.stack() for _ in range(4))]


def cluster(square, k):
    starts = (kmedoids.fasterpam(square, k, random_state=seed, n_cpu=1) for seed in range(10))
    return min(starts, key=lambda found: found.loss).labels.astype(int)


def best_silhouette(series, resamples, ks):
    square = squareform(
        dtw_ndim.distance_matrix_fast(series, window=2, compact=True, parallel=False)
    )
    rng, n = np.random.default_rng(0), len(series)
    for _ in range(resamples):
        members = np.unique(rng.integers(n, size=n))
        cluster(square[np.ix_(members, members)], 2)
    labelings = [cluster(square, k) for k in ks]
    admissible = [labels for labels in labelings if np.bincount(labels).min() >= 0.05 * n]
    return max(silhouette_score(square, labels, metric="precomputed") for labels in admissible)


def main():
    print_machine()
    path = Path(os.environ["TRAJECTA_REFERENCE_DATA"]) / "cohorts/pbcseq.csv"
    library, result = timed(lambda: trajecta.run(PBC, path), 5)
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as service:
        http = over_http(service, path, PBC, 5).seconds
    work = list(zip(cohorts(path), [20, *[5] * 4], [range(2, 7), *[[2]] * 4], strict=True))
    theirs, scores = timed(
        lambda: Parallel(-1)(delayed(best_silhouette)(*each) for each in work), 3
    )
    print(f"Script {theirs:.2f} s")
    print(
        f"Library {library:.2f} s: {theirs / library:.1f}x; HTTP {http:.2f} s: {theirs / http:.1f}x"
    )
    assert np.isclose(scores[0], result.evidence.silhouette)


if __name__ == "__main__":
    main()
