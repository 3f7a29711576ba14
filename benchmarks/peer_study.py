"""The ADNI study as a careful user would script it on pandas, scikit-learn and dtaidistance.

It fits the same models as the preset, computes each matrix and tree once, and spreads the sets of
biomarkers over the cores. It leaves out the permutation test, which only makes it quicker.
"""

import itertools
import math

import numpy as np
import pandas as pd
from dtaidistance import dtw_ndim
from joblib import Parallel, delayed
from minisom import MiniSom
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import silhouette_score

SINGLES = ["AV45", "ABETA", "TAU", "PTAU", "FDG"]
MRI = ["Ventricles", "Hippocampus", "Entorhinal", "Fusiform", "MidTemp", "WholeBrain"]
MONTHS = {"AV45": [0, 24, 48, 72, 96], "FDG": [0, 6, 12, 18, 24]}
STAGE = {"CN": 0, "SMC": 0, "MCI": 1, "EMCI": 1, "LMCI": 1, "Dementia": 2, "AD": 2}
KS = range(2, 7)


def read(path):
    columns = ["RID", "M", "DX", "DX_bl", "ICV", *SINGLES, *MRI]
    table = pd.read_csv(path, usecols=columns, na_values=[" ", "-4"]).sort_values(["RID", "M"])
    for name in ("ABETA", "TAU", "PTAU"):
        table[name] = pd.to_numeric(table[name].astype(str).str.lstrip("<>"), errors="coerce")
    table[MRI] = table[MRI].div(table.ICV, axis=0)
    stage = table.DX.fillna(table.DX_bl.where(table.M == 0)).map(STAGE).dropna().groupby(table.RID)
    change = stage.diff().groupby(table.RID)
    eligible = (stage.max() > 0) & ~(change.min() < 0)
    return table[table.RID.map(eligible)], stage.last() > stage.first()


def cohort(table, names):
    wide = [
        table.pivot(index="RID", columns="M", values=name)[MONTHS.get(name, [0, 12, 24, 36, 48])]
        for name in names
    ]
    keep = np.all([(w.count(axis=1) >= 3) & (w.max(axis=1) > w.min(axis=1)) for w in wide], axis=0)
    filled = [w[keep].fillna({0: w[keep][0].mean()}).interpolate(axis=1) for w in wide]
    series = np.stack(filled, axis=2)
    low, high = series.min(axis=(0, 1)), series.max(axis=(0, 1))
    return wide[0].index[keep], np.ascontiguousarray((series - low) / (high - low))


def median_cuts(square):
    """No library has linkage by the median of all cross distances."""
    n = len(square)
    between, labels, cuts = square + np.diag(np.full(n, np.inf)), np.arange(n), {}
    for left in range(n - 1, 1, -1):
        a, b = divmod(between.argmin(), n)
        labels[labels == b] = a
        between[b] = between[:, b] = np.inf
        rows, sizes = square[labels == a], np.bincount(labels, minlength=n)
        order = np.argsort(labels, kind="stable")
        starts = np.cumsum(sizes) - sizes
        for size in np.unique(sizes[sizes > 0]):  # clusters of one size in one call
            alike = np.flatnonzero(sizes == size)
            members = order[starts[alike, None] + np.arange(size)]
            between[a, alike] = between[alike, a] = np.median(rows[:, members], axis=(0, 2))
        between[a, a] = np.inf
        if left in KS:
            cuts[left] = labels.copy()
    return [cuts[k] for k in KS]


def cuts(condensed, method):
    tree = linkage(condensed, method)
    tree[:, 2] = np.arange(1, len(tree) + 1)
    return [fcluster(tree, k, "maxclust") for k in KS]


def som(features):
    n = len(features)
    side = min(15, max(4, round(math.sqrt(5 * math.sqrt(n)))))
    steps = max(500, 10 * side**2)
    model = MiniSom(side, side, features.shape[1], sigma=side / 4, random_seed=0)
    model.random_weights_init(features)
    model.train(features[np.resize(np.random.default_rng(0).permutation(n), steps)], steps)
    weights = model.get_weights().reshape(side**2, -1)
    winners, of = np.unique(cdist(features, weights).argmin(axis=1), return_inverse=True)
    return [labels[of] for labels in cuts(pdist(weights[winners]), "ward")]


def silhouette(square, labels):
    kept = labels >= 0
    if len(set(labels[kept])) < 2:
        return np.nan
    part = square if kept.all() else square[np.ix_(kept, kept)]
    return silhouette_score(part, labels[kept], metric="precomputed")


def dbscan(square):
    nearest, found = np.sort(square, axis=1), {}
    for size in (3, 5, 8, 12, 20):
        for eps in np.unique(np.quantile(nearest[:, size - 1], np.linspace(0.24, 1, 20))):
            labels = DBSCAN(eps, min_samples=size, metric="precomputed").fit_predict(square)
            found[labels.tobytes()] = labels

    def merit(labels):
        sizes, covers = np.bincount(labels + 1)[1:], (labels < 0).mean() <= 0.2
        if len(sizes) < 2:
            return 0
        return 1 + covers + (covers and sizes.min() >= min(0.1, 0.5 / len(sizes)) * len(labels))

    best = max(map(merit, found.values()))
    shortlist = [labels for labels in found.values() if merit(labels) == best]
    return max(shortlist, key=lambda labels: silhouette(square, labels) * (labels >= 0).sum())


def progression_accuracy(labels, active):
    groups = [active[labels == cluster] for cluster in set(labels) - {-1}]
    shares = [
        (a.sum() + (~b).sum()) / (len(a) + len(b)) for a, b in itertools.combinations(groups, 2)
    ]
    return np.mean([max(share, 1 - share) for share in shares]) if shares else np.nan


def study_set(series, active):
    n, rows = len(series), []

    def score(square, labelings):
        rows.extend((silhouette(square, x), progression_accuracy(x, active)) for x in labelings)

    parabolas = np.polyfit(np.arange(5), series.transpose(1, 2, 0).reshape(5, -1), 2)
    parabolas = parabolas.reshape(3, -1, n).transpose(2, 1, 0).reshape(n, -1)
    parabolas = (parabolas - parabolas.mean(axis=0)) / parabolas.std(axis=0)
    for features in (series[:, 0], series.reshape(n, -1), parabolas):
        euclidean, manhattan = pdist(features), pdist(features, "cityblock")
        labelings = [KMeans(k, n_init=10, random_state=0).fit_predict(features) for k in KS]
        labelings += som(features) + cuts(euclidean, "ward") + cuts(euclidean, "centroid")
        for method in ("single", "complete", "average"):
            labelings += cuts(euclidean, method) + cuts(manhattan, method)
        score(squareform(euclidean), labelings)
    warped = np.array(dtw_ndim.distance_matrix_fast(series, window=2, compact=True, parallel=False))
    square = squareform(warped)
    labelings = [x for method in ("single", "complete", "average") for x in cuts(warped, method)]
    score(square, [*labelings, *median_cuts(square), dbscan(square)])
    return rows


def run(path):
    """The silhouette and Progression Accuracy of every model, in the order of the preset."""
    table, active = read(path)
    sets = [[name] for name in SINGLES] + list(itertools.combinations(SINGLES, 2)) + [MRI]
    cohorts = [cohort(table, names) for names in sets]
    largest_first = sorted(range(len(sets)), key=lambda at: -len(cohorts[at][0]))
    jobs = (
        delayed(study_set)(cohorts[at][1], active[cohorts[at][0]].to_numpy())
        for at in largest_first
    )
    found = dict(zip(largest_first, Parallel(n_jobs=-1)(jobs), strict=True))
    return np.concatenate([found[at] for at in range(len(sets))])
