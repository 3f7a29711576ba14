"""The part of a `trajectories` report that compares its models."""

import numpy as np
import pandas as pd
import scipy

from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.analyses.trajectories.result import TrajectoriesResult
from trajecta.analyses.trajectories.wording import method_name
from trajecta.arrays import Ints
from trajecta.models import MODELS
from trajecta.models.state import Dendrogram, NeuronMap
from trajecta.report.blocks import Blocks, Table, by_cluster
from trajecta.report.cohort import MOST_CLUSTERS
from trajecta.report.figures import GREY, Axis, Figure, Line, Mark, Points, colour, labelled_cells
from trajecta.report.movements import movements, scores_by_k
from trajecta.report.naming import Naming
from trajecta.report.words import capital, settings, spoken

MOST_COMPARED, MOST_SETS = 7, 60
SCORES = {"silhouette": "Silhouette", "progression_accuracy": "Progression Accuracy"}
REPRESENTATIONS = {
    "dtw": "DTW",
    "adtw": "ADTW",
    "msm": "MSM",
    "twe": "TWE",
    "soft_dtw": "soft-DTW",
    "sbd": "shape-based",
    "visits": "all values",
    "baseline": "first values",
    "polynomial": "quadratic",
}
NOT_ACROSS = "Silhouettes compare only within one set of biomarkers and one representation."


def score_of(result: TrajectoriesResult) -> str:
    return "silhouette" if result.spec.select_by == "separation" else result.spec.select_by


def blocks(result: TrajectoriesResult, naming: Naming) -> Blocks:
    chosen, found = result.model(), Blocks()
    by_k = [
        m
        for m in result.models
        if (m.cohort, m.method) == (chosen.cohort, chosen.method) and m.rank
    ]
    by_k.sort(key=lambda model: model.k or 0)
    if len(by_k) > 1:
        found.append(_scores(by_k, chosen, score_of(result)))
    if layout := result.layout(chosen):
        clusters = result.included_labels(chosen)[layout.members]
        found.append(
            _dendrogram(layout, clusters)
            if isinstance(layout, Dendrogram)
            else _map(layout, clusters, naming)
        )
    if (
        len(
            compared := _neighbours(by_k if len(by_k) > 1 else _best_of_each_method(result), chosen)
        )
        > 1
    ):
        found += [_courses(result, model, naming) for model in compared]
        found += movements(
            {f"{m.id}, k = {m.k}": result.included_labels(m) for m in compared}, naming
        )
    return [*found, *_best_scores(result), _all_models(result)]


def _short_name(model: ModelSummary) -> str:
    algorithm = MODELS[model.algorithm].title.removeprefix("a ").removesuffix(" clustering")
    return f"{capital(algorithm)}, {REPRESENTATIONS.get(model.representation, spoken(model.representation))}"


def _best_of_each_method(result: TrajectoriesResult) -> list[ModelSummary]:
    chosen = result.model()
    ranked = [m for m in result.models if m.cohort == chosen.cohort and m.rank]
    best = {m.method: m for m in sorted(ranked, key=lambda m: -(m.rank or 0))}
    return [best[method] for method in sorted(best)]


def _neighbours(models: list[ModelSummary], chosen: ModelSummary) -> list[ModelSummary]:
    """The few around the chosen one that can be drawn."""
    models = [model for model in models if len(model.sizes) <= MOST_CLUSTERS]
    at = models.index(chosen) if chosen in models else 0
    first = np.clip(at - MOST_COMPARED // 2, 0, max(len(models) - MOST_COMPARED, 0))
    return models[first : first + MOST_COMPARED]


def _scores(models: list[ModelSummary], chosen: ModelSummary, score: str) -> Figure:
    ks, values = [m.k or 0 for m in models], [getattr(m, score) for m in models]
    marks = scores_by_k(
        ks, values, [m.admissible for m in models], [m is chosen for m in models], GREY
    )
    note = f"For {method_name(chosen)}. The large point is this report’s model, and open ones are not admissible."
    note += " Gaps between all clusters count for more than this score." * bool(chosen.separated)
    return Figure(
        "Score by number of clusters",
        marks,
        Axis.of_counts("Clusters (k)", ks),
        Axis(SCORES[score]),
        note,
        height=280,
    )


def _courses(result: TrajectoriesResult, model: ModelSummary, naming: Naming) -> Figure:
    name, courses = model.biomarkers[0], result.table("courses", model.id)
    marks: list[Mark] = [
        Line(
            part["time"],
            part["mean"],
            colour(group),
            f"{naming.group(group)} (n = {[*model.sizes, model.noise][group]:,})",
        )
        for group, part in by_cluster(courses[courses["biomarker"] == name])
    ]
    title = f"Mean courses of {model.id}: {_short_name(model)}, k = {model.k}"
    return Figure(title, marks, Axis(naming.clock), naming.value_axis(name), height=260)


def _best_scores(result: TrajectoriesResult) -> Blocks:
    score = score_of(result)
    rows = [
        (" + ".join(m.biomarkers)[:28], _short_name(m), getattr(m, score))
        for m in result.models
        if m.admissible
    ]
    table = (
        pd.DataFrame(rows, columns=["Biomarkers", "Method", "score"])
        .astype({"score": float})
        .dropna()
    )
    best = table.pivot_table("score", "Biomarkers", "Method", "max", sort=False)
    if best.size < 2 or len(best) > MOST_SETS:
        return []
    ends = table["score"].min(), table["score"].max() + 1e-9
    figure = labelled_cells(
        "Best admissible score by biomarkers and method",
        best,
        SCORES[score],
        ends,
        "{:z.2f}".format,
    )
    figure.note = NOT_ACROSS * (score == "silhouette")
    return [figure]


def _all_models(result: TrajectoriesResult) -> Table:
    rows = [
        {
            "rank": model.rank,
            "id": model.id,
            "biomarkers": " + ".join(model.biomarkers) if len(result.cohorts) > 1 else None,
            "method": _short_name(model),
            "settings": settings(dict(model.parameters)) or None,
            "k": model.k,
            "sizes": ", ".join(map(str, model.sizes[:MOST_CLUSTERS]))
            + ", …" * (len(model.sizes) > MOST_CLUSTERS),
            "noise": model.noise or None,
            "silhouette": model.silhouette,
            **model.scores,
            **model.model_dump(
                include={
                    "progression_accuracy",
                    "progression_p_value",
                    "admissible",
                    "separated",
                    "reason",
                }
            ),
        }
        for model in sorted(result.models, key=lambda model: (model.rank is None, model.rank))
    ]
    table = pd.DataFrame(rows).astype(dict.fromkeys(["rank", "k", "noise"], "Int64"))
    return Table.of(
        "All models",
        table,
        NOT_ACROSS,
        separated="Gaps between all",
        progression_accuracy=SCORES["progression_accuracy"],
    )


def _dendrogram(layout: Dendrogram, clusters: Ints) -> Figure:
    drawn = scipy.cluster.hierarchy.dendrogram(np.array(layout.merges), no_plot=True)
    x, y = (
        np.insert(np.array(drawn[name]), 4, np.nan, axis=1).ravel() for name in ("icoord", "dcoord")
    )
    leaves, places = drawn["leaves"], 5 + 10 * np.arange(len(drawn["leaves"]))
    marks: list[Mark] = [Line(x, y, width=1)]
    marks += [
        Points(at := places[clusters[leaves] == each], 0 * at, colour(each))
        for each in np.unique(clusters)
    ]
    sizes: dict[float, str] = {
        place: f"{layout.sizes[leaf]:,}"
        for place, leaf in zip(places.tolist(), leaves, strict=True)
    }
    axis = Axis("Patients in each branch", ticks=sizes, has_grid=False, is_slanted=True)
    return Figure(
        "The top of the dendrogram",
        marks,
        axis,
        Axis("Distance"),
        "Each branch has the colour of its cluster.",
        is_wide=True,
    )


def _map(layout: NeuronMap, clusters: Ints, naming: Naming) -> Figure:
    rows, columns = np.divmod(layout.neurons, layout.side)
    sizes = 5 + 18 * np.sqrt(np.array(layout.sizes) / max(layout.sizes))
    marks: list[Mark] = [
        Points(columns[own], rows[own], colour(each), naming.group(each), size=sizes[own])
        for each in np.unique(clusters)
        for own in [clusters == each]
    ]
    axes = Axis.of_counts("Column", range(layout.side)), Axis.of_counts("Row", range(layout.side))
    return Figure(
        "Self-organising map",
        marks,
        *axes,
        "A point for each neuron that has patients, sized by their number.",
    )
