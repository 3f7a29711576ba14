"""A whole job as a careful user would script it, on two threads, from a CSV file to labels.

Its argument is JSON. Each k gets one start of k-medoids, where Trajecta makes ten.
"""

import json
import math
import sys

import numpy as np
import pandas as pd
from dtaidistance import dtw_ndim
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score


def prepare(path, patient, time, biomarkers, timeline):
    table, timeline = pd.read_csv(path, usecols=[patient, time, *biomarkers]), np.array(timeline)
    half = (timeline[1] - timeline[0]) / 2
    table = table[table[time] <= timeline[-1] + half]
    table["slot"] = np.searchsorted(timeline[:-1] + half, table[time])
    table["away"] = (table[time] - timeline[table.slot]).abs()
    table = table.sort_values("away", kind="stable").drop_duplicates([patient, "slot"])
    wide = [table.pivot(index=patient, columns="slot", values=name) for name in biomarkers]
    keep = np.all([each.count(axis=1) >= 3 for each in wide], axis=0)
    series = np.stack([each[keep].T.interpolate(limit_direction="both").T for each in wide], axis=2)
    series = (series - series.mean(axis=(0, 1))) / series.std(axis=(0, 1))
    return wide[0].index[keep], np.ascontiguousarray(series)


def run(out, algorithm, ks, **data):
    patients, series = prepare(**data)
    window = math.ceil(series.shape[1] / 10) + 1
    condensed = np.asarray(dtw_ndim.distance_matrix_fast(series, window=window, compact=True))
    if algorithm == "hierarchical":
        from scipy.cluster.hierarchy import fcluster, linkage

        tree = linkage(condensed, "average")
        labelings, square = [fcluster(tree, k, "maxclust") for k in ks], squareform(condensed)
    else:
        from kmedoids import fasterpam

        square = squareform(condensed)
        labelings = [fasterpam(square, k, random_state=0).labels.astype(int) for k in ks]
    del condensed

    def merit(labels):
        admissible = np.unique_counts(labels).counts.min() >= 0.05 * len(labels)
        return admissible, silhouette_score(square, labels, metric="precomputed")

    pd.DataFrame({"patient": patients, "cluster": max(labelings, key=merit)}).to_csv(out)


if __name__ == "__main__":
    run(**json.loads(sys.argv[1]))
