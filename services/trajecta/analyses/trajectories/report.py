"""The report of a `trajectories` job."""

import numpy as np
import pandas as pd

from trajecta.analyses.trajectories import alignment, search_report, wording
from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.analyses.trajectories.result import TrajectoriesResult
from trajecta.analysis import Overview
from trajecta.cohort.warnings import reasons_for_exclusion
from trajecta.report import cohort, evidence, survival
from trajecta.report.blocks import Blocks, Report, Table, by_cluster
from trajecta.report.cohort import MOST_BIOMARKERS, MOST_CLUSTERS
from trajecta.report.figures import Axis, Band, Bars, Figure, Line, Mark, colour
from trajecta.report.naming import Naming
from trajecta.report.words import listed, number, spoken, verdict

INDIVIDUALS, POINTS = 40, 20_000  # per cluster, and in all figures
MOST_TIMES, OVERVIEW_MODELS = 12, 8


def build(result: TrajectoriesResult) -> Report:
    model = result.model()
    courses = result.table("courses")
    naming = Naming(result.spec, result.cohort)
    names, values = model.biomarkers[:MOST_BIOMARKERS], result.examples(INDIVIDUALS)
    tested = result.table("covariates") if "covariates" in result.table_names else None
    table_one = cohort.table_one(
        naming, result.patients(), result.observed(model), result.included_labels(model), tested
    )
    sections: dict[str, Blocks] = {
        "The groups": [
            *(_courses(name, courses, values, model, naming) for name in names),
            *_numbers_observed(courses, model, naming),
        ],
        "Who is in them": [table_one, *_transitions(result, naming)],
        "Are they real?": evidence.blocks(result.evidence, model.admissible, naming)
        if result.evidence
        else [],
        "Survival": survival.blocks(result.survival, result.table("survival"), naming)
        if result.survival
        else [],
        "How courses are compared": alignment.figures(result, naming),
        "The models compared": search_report.blocks(result, naming),
        "From the file to each analysis": cohort.flow(
            naming, reasons_for_exclusion(result.spec, False), result.evidence, result.survival
        ),
    }
    return Report(
        f"Trajectories of {listed(map(naming.title, model.biomarkers), MOST_BIOMARKERS)}",
        wording.finding(result, courses, naming),
        sections,
        wording.methods(result, courses, naming),
        result.verdict,
        {"Model": model.id},
    )


def overview(result: TrajectoriesResult) -> Overview:
    score, rows = search_report.score_of(result), []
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
                "" if value is None else f"{value:z.3f}",
                ", ".join(note for note, holds in notes.items() if holds),
            ]
        )
    table = pd.DataFrame(rows, columns=["", "method", "k", "sizes", spoken(score), ""])
    below = [verdict(result.evidence.verdict, result.evidence.sentence)] if result.evidence else []
    below += survival.finding(result.survival, Naming(result.spec, result.cohort))
    return Overview([cohort.inclusion(result.cohort)], table, below)


def _courses(
    name: str, means: pd.DataFrame, values: pd.DataFrame, model: ModelSummary, naming: Naming
) -> Figure:
    means, values = (
        table[(table["biomarker"] == name) & (table["cluster"] < MOST_CLUSTERS)]
        for table in (means, values)
    )
    behind: list[Mark] = []
    ahead: list[Mark] = []
    points = POINTS // (min(len(model.sizes), MOST_CLUSTERS) + 1) // min(len(model.biomarkers), 3)
    for group, part in by_cluster(values):
        course, shade = means[means["cluster"] == group], colour(group)
        behind.append(cohort.individuals(part, group, points))
        # On a log scale, an interval that reaches below zero ends at the lowest value.
        low = (
            course["low"].clip(lower=values["value"].min())
            if naming.value_axis(name).is_log
            else course["low"]
        )
        behind.append(Band(course["time"], low, shade, top=course["high"], opacity=0.25))
        label = f"{naming.group(group)} (n = {[*model.sizes, model.noise][group]:,})"
        hints = [f"{count:,} observed" for count in course["count"]]
        ahead.append(Line(course["time"], course["mean"], shade, label, width=3, hints=hints))
    kind = ", allowing for dropout," if means["modelled"].any() else " of the observed values"
    note = (
        f"Means{kind} with 95% intervals. Up to {INDIVIDUALS} patients of each cluster are behind."
    )
    note += f" Only the {MOST_CLUSTERS} largest clusters are drawn." * (
        len(model.sizes) > MOST_CLUSTERS
    )
    return Figure(
        f"Course of {naming.title(name)}",
        behind + ahead,
        Axis(naming.clock),
        naming.value_axis(name),
        note,
        is_wide=len(model.biomarkers) == 1,
    )


def _numbers_observed(courses: pd.DataFrame, model: ModelSummary, naming: Naming) -> list[Table]:
    """Where all clusters have the same few times, and not everyone was seen at each."""
    shown = courses[courses["biomarker"].isin(model.biomarkers[:MOST_BIOMARKERS])]
    shown = shown[shown["cluster"].between(0, MOST_CLUSTERS - 1)]
    is_complete = (shown["count"] == np.array(model.sizes, int)[shown["cluster"]]).all()
    if is_complete or shown["time"].nunique() > MOST_TIMES:
        return []
    counts = shown.pivot(index=["biomarker", "cluster"], columns="time", values="count").astype(
        "Int64"
    )
    table = (
        counts.rename(columns=number)
        .rename(index=naming.title, level=0)
        .rename_axis(["Biomarker", "Cluster"])
    )
    return [
        Table("Patients observed at each time", table.reset_index(), f"Columns: {naming.clock}.")
    ]


def _transitions(result: TrajectoriesResult, naming: Naming) -> Blocks:
    if "transitions" not in result.table_names or (table := result.table("transitions")).empty:
        return []
    table = table[table["cluster"] < MOST_CLUSTERS]
    place, names = pd.factorize(table["first"] + " → " + table["last"])
    groups = by_cluster(table.assign(place=place))
    width = 0.8 / len(groups)
    marks: list[Mark] = [
        Bars(
            part["place"] - 0.4 + width * (at + 0.5),
            100 * part["share"],
            colour(group),
            naming.group(group),
            width=width,
        )
        for at, (group, part) in enumerate(groups)
    ]
    axes = Axis.of_names(list(names), "First → last diagnosis"), Axis("Patients of the cluster (%)")
    return [
        Figure(
            "Diagnosis transitions",
            marks,
            *axes,
            "Of the patients who have a diagnosis.",
            is_wide=True,
        )
    ]
