"""Figures that show what dynamic time warping does: a typical patient beside their medoid."""

from typing import NamedTuple

import numpy as np
lazy from dtaidistance import dtw_ndim
lazy from scipy.spatial.distance import squareform

from trajecta.analyses.trajectories.result import TrajectoriesResult
from trajecta.arrays import Floats, draw
from trajecta.distances import pairwise_distances
from trajecta.report.blocks import Blocks
from trajecta.report.figures import DARK, GREY, Axis, Figure, Line, colour, segments
from trajecta.report.naming import Naming

SAMPLE, MOST_CLUSTERS, LONGEST = 50, 6, 600
MOST_TIES = 60


class Alignment(NamedTuple):
    cluster: int
    medoid: Floats  # by step and biomarker, as they were clustered
    patient: Floats
    path: np.ndarray  # the steps of the two that are matched


def alignments(result: TrajectoriesResult) -> list[Alignment]:
    """The patient is at the median distance from the medoid, among a sample of the cluster."""
    model = result.model()
    cohort, labels = result.observed(model), result.included_labels(model)
    if model.representation != "dtw" or cohort.observed.lengths.max() > LONGEST:
        return []
    radius, preparation = (
        model.view.distance.model_dump()["radius"],
        result.prepared_view(model).preparation,
    )
    state, found = result.state(model), []
    for cluster in range(min(len(model.sizes), MOST_CLUSTERS)):
        members = draw(np.flatnonzero(labels == cluster), SAMPLE, 0)
        series = preparation.apply(cohort.of_included(members), result.spec).split()
        if model.algorithm == "kmedoids":
            series.insert(0, np.array(state.references[state.reference_labels.index(cluster)]))
        if len(members) < 2:
            continue
        distances = squareform(pairwise_distances(series, "dtw", radius, threads=1))
        medoid = 0 if model.algorithm == "kmedoids" else int(distances.sum(axis=0).argmin())
        typical = np.argsort(distances[medoid])[(len(series) + 1) // 2]
        window = None if radius is None else radius + 1
        path = dtw_ndim.warping_path(series[medoid], series[typical], window=window)
        found.append(Alignment(cluster, series[medoid], series[typical], np.array(path)))
    return found


def figures(result: TrajectoriesResult, naming: Naming) -> Blocks:
    found: Blocks = []
    for cluster, medoid, patient, path in alignments(result):
        model, ties = result.model(), path[:: 1 + len(path) // MOST_TIES]
        timeline = (result.cohort.timeline or {}).get(name := model.biomarkers[0])
        times = np.array(timeline or range(1, 1 + max(len(medoid), len(patient))))
        ours, theirs = ties.T
        marks = [
            Line(
                segments(times[ours], times[theirs]),
                segments(medoid[ours, 0], patient[theirs, 0]),
                GREY,
                width=1,
            ),
            Line(times[: len(medoid)], medoid[:, 0], colour(cluster), "Medoid", width=3),
            Line(times[: len(patient)], patient[:, 0], DARK, "A typical patient"),
        ]
        axes = (
            Axis(naming.clock if timeline else "Point of the series", has_grid=False),
            Axis(f"{naming.title(name)}, as clustered"),
        )
        found.append(
            Figure(
                f"A typical patient of cluster {cluster}, aligned with its medoid",
                list(marks),
                *axes,
                height=260,
            )
        )
    if found:
        sampled = f" The medoid is that of up to {SAMPLE} members." * (
            result.model().algorithm != "kmedoids"
        )
        found[
            0
        ].note = f"Grey lines join the points that dynamic time warping matches, after filling, any transform and scaling. Half of a sample of the cluster are nearer to the medoid than this patient.{sampled}"
    return found
