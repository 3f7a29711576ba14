"""The report of a `trajectories` job."""

import numpy as np
import pandas as pd
import scipy

from trajecta.analyses.trajectories import wording
from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.analyses.trajectories.result import TrajectoriesResult
from trajecta.analysis import Overview
from trajecta.arrays import Ints
from trajecta.models.state import Dendrogram, NeuronMap
from trajecta.report import cohort, evidence, survival
from trajecta.report.blocks import (
    GREY,
    Figure,
    Report,
    Table,
    band,
    by_cluster,
    cluster_name,
    colour,
    heat_map,
    line,
    number,
    text,
    trace,
    verdict,
)
from trajecta.report.cohort import MOST_CLUSTERS, flow, inclusion

INDIVIDUALS, POINTS = 40, 20_000  # per cluster, and per figure
MOST_BIOMARKERS = MOST_TIMES = 12
OVERVIEW_MODELS = 8


def build(result: TrajectoriesResult) -> Report:
    model, courses = result.model(), result.table("courses")
    clock = cohort.clock(result.cohort, result.spec.columns)
    values = result.examples(INDIVIDUALS).query(f"cluster < {MOST_CLUSTERS}")
    sections: dict[str, list[Figure | Table]] = {
        "The groups": [
            _courses(
                name,
                courses[courses["biomarker"] == name],
                values[values["biomarker"] == name],
                model,
                clock,
                result,
            )
            for name in model.biomarkers[:MOST_BIOMARKERS]
        ]
        + _numbers_observed(courses, model),
        "Are they real?": evidence.blocks(result.evidence) if result.evidence else [],
        "Survival": survival.blocks(result.survival, result.table("survival"), clock)
        if result.survival
        else [],
        "Who is in them": _descriptions(result),
        "Patients": [flow(result.cohort)],
        "The search": _search(result, model),
    }
    title = f"Trajectories of {', '.join(model.biomarkers[:MOST_BIOMARKERS])}"
    return Report(
        title,
        wording.finding(result, courses),
        sections,
        wording.methods(result),
        result.evidence.verdict if result.evidence else None,
    )


def overview(result: TrajectoriesResult) -> Overview:
    score, rows = _score_of(result), []
    ranked = sorted((model for model in result.models if model.rank), key=lambda m: m.rank or 0)
    for model in ranked[:OVERVIEW_MODELS]:
        notes = {
            "selected": model.id == result.selected,
            "separated": model.separated,
            "not admissible": not model.admissible,
        }
        of = f" of {' + '.join(model.biomarkers)}" if len(result.cohorts) > 1 else ""
        value = getattr(model, score)
        rows.append(
            [
                model.id,
                f"{model.algorithm} on {model.representation}{of}",
                model.k,
                " ".join(map(str, model.sizes[:10])),
                "" if value is None else f"{value:.3f}",
                ", ".join(note for note, holds in notes.items() if holds),
            ]
        )
    table = pd.DataFrame(rows, columns=["", "method", "k", "sizes", score.replace("_", " "), ""])
    below = [verdict(result.evidence.verdict, result.evidence.sentence)] if result.evidence else []
    return Overview([inclusion(result.cohort)], table, below + survival.finding(result.survival))


def _score_of(result: TrajectoriesResult) -> str:
    return "silhouette" if result.spec.select_by == "separation" else result.spec.select_by


def _courses(
    name: str,
    means: pd.DataFrame,
    values: pd.DataFrame,
    model: ModelSummary,
    clock: str,
    result: TrajectoriesResult,
) -> Figure:
    behind, ahead = [], []
    for group, part in by_cluster(values):
        behind.append(cohort.individuals(part, group, POINTS // (len(model.sizes) + 1)))
        course = means[means["cluster"] == group]
        behind += band(course["time"], course["low"], course["high"], colour(group, 0.25))
        label = f"{cluster_name(group)} (n = {[*model.sizes, model.noise][group]:,})"
        mean = line(course["time"], course["mean"], colour(group), label, style={"width": 3})
        ahead.append(mean | {"text": [f"{count:,} observed" for count in course["count"]]})
    axis, layout = cohort.value_axis(result.spec, name)
    kind = ", allowing for dropout," if result.spec.fill == "model" else " of observed values"
    note = f"Means{kind} with 95% intervals; up to {INDIVIDUALS} patients of each cluster behind. Point at a mean for the number observed."
    return Figure(
        f"Course of {cohort.measured(result.spec, name)}", behind + ahead, clock, axis, layout, note
    )


def _numbers_observed(courses: pd.DataFrame, model: ModelSummary) -> list[Table]:
    """Where all clusters have the same few times, and not everyone was seen at each."""
    shown = courses[courses["biomarker"].isin(model.biomarkers[:MOST_BIOMARKERS])]
    shown = shown[shown["cluster"].between(0, MOST_CLUSTERS - 1)]
    is_complete = (shown["count"] == np.array(model.sizes, int)[shown["cluster"]]).all()
    if is_complete or shown["time"].nunique() > MOST_TIMES:
        return []
    counts = shown.pivot(index=["biomarker", "cluster"], columns="time", values="count")
    table = counts.astype("Int64").rename(columns=number).reset_index()
    table = table.rename(columns={"biomarker": "Biomarker", "cluster": "Cluster"})
    return [Table("Patients observed at each time", table)]


def _descriptions(result: TrajectoriesResult) -> list[Figure | Table]:
    blocks: list[Figure | Table] = []
    if "transitions" in result.table_names:
        bars = [
            trace(
                "bar",
                (part["first"] + " → " + part["last"]).map(text),
                100 * part["share"],
                name=cluster_name(group),
                marker={"color": colour(group)},
            )
            for group, part in by_cluster(result.table("transitions"))
        ]
        blocks.append(
            Figure(
                "Diagnosis transitions",
                bars,
                "First → last diagnosis",
                "Patients of the cluster (%)",
                {"xaxis": {"tickangle": -40}},
            )
        )
    if "covariates" in result.table_names:
        blocks.append(cohort.covariates(result.table("covariates")))
    return blocks


def _search(result: TrajectoriesResult, chosen: ModelSummary) -> list[Figure | Table]:
    score = _score_of(result)
    label, table = score.replace("_", " ").capitalize(), result.table("models")
    tried = sorted(
        (
            m
            for m in result.models
            if (m.cohort, m.method) == (chosen.cohort, chosen.method) and m.rank
        ),
        key=lambda m: m.k or 0,
    )
    marker = {
        "size": [14 if m is chosen else 8 for m in tried],
        "symbol": ["circle" if m.admissible else "circle-open" for m in tried],
    }
    scores = line(
        [m.k for m in tried],
        [getattr(m, score) for m in tried],
        GREY,
        mode="lines+markers",
        marker=marker,
    )
    note = "For the selected method. The large point is selected, and open ones are not admissible."
    if chosen.separated:
        note += " Gaps between all clusters count for more than this score."
    blocks: list[Figure | Table] = [
        Figure(
            "Score by number of clusters",
            [scores],
            "Clusters (k)",
            label,
            {"xaxis": {"dtick": 1}},
            note,
        )
    ]
    if layout := result.layout(chosen):
        clusters = result.included_labels(chosen)[layout.members]
        blocks.append(
            _dendrogram(layout, clusters)
            if isinstance(layout, Dendrogram)
            else _map(layout, clusters)
        )
    table["method"] = table["representation"] + " " + table["algorithm"]
    best = (
        table[table["admissible"]]
        .groupby(["biomarkers", "method"])[score]
        .max()
        .unstack()
        .astype(float)
    )
    if best.size > 1:
        figure = heat_map(
            "Best admissible score by biomarkers and method",
            best.rename(index=lambda name: name[:28]).groupby(level=0).max(),
            "",
            "",
            label,
        )
        figure.wide, figure.layout["height"] = True, 200 + 24 * len(best)
        figure.traces[0]["texttemplate"] = "%{z:.2f}"
        if score == "silhouette":
            figure.note = "Silhouettes of different biomarkers or representations do not compare."
        blocks.append(figure)
    columns = [
        "rank",
        "id",
        "biomarkers",
        "method",
        "parameters",
        "k",
        "sizes",
        "silhouette",
        *dict.fromkeys(name for model in result.models for name in model.scores),
        "progression_accuracy",
        "progression_p_value",
        "admissible",
        "separated",
        "reason",
    ]
    frame = (
        table[columns]
        .dropna(axis="columns", how="all")
        .rename(columns=lambda name: name.replace("_", " ").capitalize())
        .rename(columns={"Bic": "BIC", "Aic": "AIC"})
    )
    return [
        *blocks,
        Table(
            "All models",
            frame,
            "Silhouettes compare only within one set of biomarkers and one representation.",
        ),
    ]


def _dendrogram(layout: Dendrogram, clusters: Ints) -> Figure:
    drawn = scipy.cluster.hierarchy.dendrogram(np.array(layout.merges), no_plot=True)
    x, y = (
        np.insert(np.array(drawn[name]), 4, np.nan, axis=1).ravel() for name in ("icoord", "dcoord")
    )
    leaves, places = drawn["leaves"], 5 + 10 * np.arange(len(drawn["leaves"]))
    marker = {"size": 9, "color": [colour(clusters[leaf]) for leaf in leaves]}
    ends = line(places, 0 * places, GREY, mode="markers", marker=marker)
    axis = {
        "tickvals": places.tolist(),
        "ticktext": [layout.sizes[leaf] for leaf in leaves],
        "showgrid": False,
    }
    return Figure(
        "The top of the dendrogram",
        [line(x, y, "#444", style={"width": 1}), ends],
        "Patients in each branch",
        "Distance",
        {"xaxis": axis},
    )


def _map(layout: NeuronMap, clusters: Ints) -> Figure:
    rows, columns = np.divmod(layout.neurons, layout.side)
    sizes = 5 + 18 * np.sqrt(np.array(layout.sizes) / max(layout.sizes))
    marker = {"size": sizes.tolist(), "color": [colour(each) for each in clusters]}
    note = "A point for each winning neuron, sized by its patients and coloured by its cluster."
    return Figure(
        "Self-organising map",
        [line(columns, rows, GREY, mode="markers", marker=marker)],
        "Column",
        "Row",
        note=note,
    )
