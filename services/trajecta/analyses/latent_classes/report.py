"""The report of a `latent_classes` job."""

import json

import numpy as np
import pandas as pd

from trajecta.analyses.latent_classes import wording
from trajecta.analyses.latent_classes.checklist import checklist
from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.analyses.latent_classes.result import LatentClassesResult
from trajecta.analysis import Overview
from trajecta.evidence.result import ClassEvidence
from trajecta.report import cohort, evidence, survival
from trajecta.report.blocks import (
    GREY,
    Figure,
    Report,
    Table,
    Trace,
    band,
    by_cluster,
    class_name,
    colour,
    line,
    trace,
    verdict,
)

INDIVIDUALS, POINTS = 40, 20_000  # per class, and per figure
MOST_BIOMARKERS, MOST_WAVES, OVERVIEW_MODELS = 12, 20, 8

Blocks = list[Figure | Table]


def build(result: LatentClassesResult) -> Report:
    model, clock = result.model(), cohort.clock(result.cohort, result.spec.columns)
    names = result.cohort.biomarkers[:MOST_BIOMARKERS]
    curves, values = result.table("curves"), result.examples(INDIVIDUALS)
    sections: dict[str, Blocks] = {
        "The classes": [
            *(_courses(result, name, curves, values, clock) for name in names),
            _classes(result.table("classes")),
        ],
        "Are they real?": _evidence(result.evidence) if result.evidence else [],
        "Survival": _survival(result, clock),
        "Who is in them": _covariates(result),
        "The models": [_criteria(result), *_other_models(result, clock), _models(result)],
        "Estimates": [_estimates(result)],
        "The data": [cohort.flow(result.cohort), *_data(result, clock)],
        "Reporting": [checklist(result), _spec(result)],
    }
    title = f"Latent classes of {', '.join(names)}"
    found = result.evidence.verdict if result.evidence else None
    return Report(
        title, wording.finding(result, curves), sections, wording.methods(result, model), found
    )


def overview(result: LatentClassesResult) -> Overview:
    ranked = sorted((model for model in result.models if model.rank), key=lambda m: m.rank or 0)
    rows = [
        [
            model.id,
            wording.form(model),
            model.k,
            " ".join(map(str, model.sizes)),
            f"{model.bic:.1f}",
            "" if model.entropy is None else f"{model.entropy:.2f}",
            "selected"
            if model.id == result.selected
            else ""
            if model.admissible
            else "not admissible",
        ]
        for model in ranked[:OVERVIEW_MODELS]
    ]
    table = pd.DataFrame(rows, columns=["", "model", "k", "sizes", "BIC", "entropy", ""])
    below = [verdict(result.evidence.verdict, result.evidence.sentence)] if result.evidence else []
    return Overview(
        [cohort.inclusion(result.cohort)], table, below + survival.finding(result.survival)
    )


def _lines(table: pd.DataFrame, column: str, model: ClassModel) -> list[Trace]:
    """Each class's curve, in front of all bands."""
    bands, lines = [], []
    for group, part in by_cluster(table):
        bands += band(part["time"], part["low"], part["high"], colour(group, 0.2))
        label = f"{class_name(group)} (n = {model.sizes[group]:,})"
        lines.append(line(part["time"], part[column], colour(group), label, style={"width": 3}))
    return bands + lines


def _courses(
    result: LatentClassesResult, name: str, curves: pd.DataFrame, values: pd.DataFrame, clock: str
) -> Figure:
    model, spec = result.model(), result.spec
    own, curves = (table[table["biomarker"] == name] for table in (values, curves))
    behind = [cohort.individuals(part, group, POINTS // model.k) for group, part in by_cluster(own)]
    ahead = _lines(curves, "value", model)
    axis, layout = cohort.value_axis(spec, name)
    # A band can open wide where few are seen, and would flatten all else.
    shown = pd.concat([own["value"], curves["value"]])
    ends = (np.log10 if layout else np.asarray)([shown.min(), shown.max()])
    layout["yaxis"] = layout.get("yaxis", {}) | {
        "range": (ends + np.ptp(ends) * np.array([-0.05, 0.05])).tolist()
    }
    note = f"{wording.curves_are(result, name)}, with 95% confidence bands, for as long as a class's patients were seen. Up to {INDIVIDUALS} of them are behind."
    return Figure(
        f"Course of {cohort.measured(spec, name)}",
        behind + ahead,
        clock,
        axis,
        layout,
        note,
        len(result.cohort.biomarkers) == 1,
    )


def _classes(table: pd.DataFrame) -> Table:
    titles = [
        "Class",
        "Patients",
        "Assigned share",
        "Model's share",
        "Mean posterior",
        "Odds of correct classification",
    ]
    note = "The two shares should be close, the mean posterior over 0.7, and the odds over 5."
    return Table("How surely patients are classified", table.set_axis(titles, axis="columns"), note)


def _evidence(found: ClassEvidence) -> Blocks:
    blocks: Blocks = [*evidence.gap(found, kinds=("Class", "Classes"))]
    if dtw := found.dtw:
        table = pd.DataFrame(dtw.counts).add_prefix("Cluster ").rename(index=class_name)
        note = f"K-medoids on DTW distances, in {dtw.patients:,} patients with three values. The adjusted Rand index is {dtw.adjusted_rand_index:.2f}, where 1 means the same groups and 0 unrelated ones."
        blocks.append(Table("Agreement with DTW clustering", table.reset_index(names=""), note))
    return [*blocks, evidence.follow_up(found.follow_up, kind="classes")]


def _survival(result: LatentClassesResult, clock: str) -> Blocks:
    if result.survival:
        return survival.blocks(result.survival, result.table("survival"), clock, class_name)
    if "incidence" not in result.table_names:
        return []
    note = "From the joint model, with 95% confidence bands. The events helped to form these classes, so no test compares them."
    return [
        Figure(
            f"Cumulative incidence of the {cause}",
            _lines(part, "risk", result.model()),
            clock,
            "Share with it",
            {"yaxis": {"range": [0, 1.02]}},
            note,
        )
        for cause, part in result.table("incidence").groupby("cause", sort=False)
    ]


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    own = {
        "cluster": "Class",
        "se": "SE",
        "low": "95% from",
        "high": "to",
        "p_value": "p",
        "p_holm": "p (Holm)",
        "aic": "AIC",
        "bic": "BIC",
        "bootstrap_p_value": "Bootstrap p",
    }
    table = table.dropna(axis="columns", how="all")
    return table.rename(columns=lambda name: own.get(name, name.replace("_", " ").capitalize()))


def _covariates(result: LatentClassesResult) -> Blocks:
    blocks: Blocks = []
    if "covariates" in result.table_names:
        blocks.append(cohort.covariates(result.table("covariates"), class_name))
        blocks[0].note += " These take the assigned classes as known, which shrinks differences."
    corrected = {
        "comparisons": (
            "Covariates, allowing for misclassification",
            "Means, or shares for a category, by the BCH method. The test is of all classes.",
        ),
        "odds_ratios": (
            "Odds of each class against class 0",
            "By the three-step method, for one unit or against the first category, each adjusted for the other covariates.",
        ),
    }
    return blocks + [
        Table(title, _titled(result.table(name)), note)
        for name, (title, note) in corrected.items()
        if name in result.table_names
    ]


def _criteria(result: LatentClassesResult) -> Figure:
    traces = []
    for method in range(len(result.spec.methods)):
        if own := [model for model in result.models if model.method == method and model.rank]:
            marker = {
                "size": [14 if model.id == result.selected else 7 for model in own],
                "symbol": ["circle" if model.admissible else "circle-open" for model in own],
            }
            x, y = [model.k for model in own], [model.bic for model in own]
            traces.append(
                line(
                    x, y, colour(method), wording.form(own[0]), mode="lines+markers", marker=marker
                )
            )
    note = "Lower is better. The large point is selected, and open ones are not admissible."
    return Figure(
        "BIC by number of classes",
        traces,
        "Classes (k)",
        "BIC",
        {"xaxis": {"dtick": 1}},
        note,
        True,
    )


def _other_models(result: LatentClassesResult, clock: str) -> Blocks:
    """Of the first biomarker: the selected method at each k, and each other method's best."""
    selected, name = result.model(), result.cohort.biomarkers[0]
    converged = sorted(
        (m for m in result.models if m.converged), key=lambda m: (m.rank is None, m.rank, m.bic)
    )
    best = {model.method: model.id for model in reversed(converged)}
    axis, layout = cohort.value_axis(result.spec, name)
    figures: Blocks = []
    for model in result.models:
        if model.converged and (model.method == selected.method or model.id == best[model.method]):
            curves = result.table("curves", model.id)
            lines = [
                each
                for each in _lines(curves[curves["biomarker"] == name], "value", model)
                if each["name"]
            ]
            figures.append(
                Figure(
                    f"{model.id}: {wording.form(model)}, k = {model.k}",
                    lines,
                    clock,
                    axis,
                    layout | {"height": 300},
                )
            )
    return figures


def _models(result: LatentClassesResult) -> Table:
    table = result.table("models").drop(columns="method")
    for name in ("log_likelihood", "aic", "bic"):  # they differ in their last digits
        table[name] = table[name].map("{:.2f}".format, na_action="ignore")
    return Table(
        "All models",
        _titled(table),
        "BIC finds classes in any population that is not normal; the verdict says whether they are groups.",
    )


def _estimates(result: LatentClassesResult) -> Table:
    note = "Of the transformed values, with time and covariates in their own units. A row without a class is shared by all. Membership is in log odds against class 0."
    return Table(f"Model {result.selected}", _titled(result.table("estimates")), note)


def _data(result: LatentClassesResult, clock: str) -> Blocks:
    observed, blocks = result.observed(), Blocks()
    for name, values in zip(
        result.cohort.biomarkers[:MOST_BIOMARKERS], observed.observed.values.T, strict=False
    ):
        counts, edges = np.histogram(values[~np.isnan(values)], 40)
        bars = trace("bar", (edges[:-1] + edges[1:]) / 2, counts, marker={"color": GREY})
        label = cohort.measured(result.spec, name)
        blocks.append(Figure(f"Distribution of {label}", [bars], label, "Values", {"bargap": 0.05}))
    wave = observed.observed.steps + 1
    times = pd.Series(observed.times[:, 0])[wave <= MOST_WAVES].groupby(wave[wave <= MOST_WAVES])
    waves = times.agg(["size", "mean", "std", "min", "max"])
    waves.columns = pd.Index(["Patients", "Mean", "SD", "Earliest", "Latest"])
    note = f"{clock} of each patient's first visit, second visit, and so on up to {MOST_WAVES}."
    return [*blocks, Table("Times of the visits", waves.reset_index(names="Visit"), note)]


def _spec(result: LatentClassesResult) -> Table:
    spec = result.spec.model_dump(mode="json", exclude_defaults=True, exclude={"dataset"})
    rows = [(name, json.dumps(value, ensure_ascii=False)) for name, value in spec.items()]
    return Table(
        "The spec",
        pd.DataFrame(rows, columns=["Field", "Value"]),
        "All other fields had their defaults.",
    )
