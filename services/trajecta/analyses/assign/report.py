"""The report of an `assign` job."""

import pandas as pd

from trajecta.analyses.assign.result import AssignResult
from trajecta.analysis import Overview
from trajecta.report import survival
from trajecta.report.blocks import (
    Figure,
    Report,
    Table,
    band,
    by_cluster,
    cluster_name,
    colour,
    line,
)
from trajecta.report.cohort import flow, inclusion, time_since

SHOWN_PATIENTS = 6


def overview(result: AssignResult) -> Overview:
    return Overview([inclusion(result.cohort), *_finding(result)], pd.DataFrame(), [])


def _finding(result: AssignResult) -> list[str]:
    sizes = ", ".join(f"{size:,} in cluster {at}" for at, size in enumerate(result.sizes))
    finding = [
        f"Of {result.cohort.patients:,} patients, {result.cohort.included:,} were placed: {sizes}.",
        f"{result.unusual:,} are unlike every cluster.",
    ]
    if result.validation and (rand := result.validation.adjusted_rand_index) is not None:
        finding.append(f"Clustered afresh, they agree at an adjusted Rand index of {rand:.2f}.")
    return finding + survival.finding(result.survival)


def _expectations(result: AssignResult) -> list[Figure | Table]:
    """Of latent classes."""
    posteriors, expected = result.table("posteriors"), result.table("expected")
    blocks: list[Figure | Table] = []
    for patient, cluster in posteriors[["patient", "cluster"]][:SHOWN_PATIENTS].to_numpy():
        for name, own in expected[expected["patient"] == patient].groupby("biomarker", sort=False):
            traces = band(own["time"], own["low"], own["high"], colour(cluster, 0.2))
            traces.append(line(own["time"], own["expected"], colour(cluster)))
            note = "The expected value, and where 95% of new values should lie."
            blocks.append(
                Figure(
                    f"Patient {patient}",
                    traces,
                    time_since(result.cohort),
                    str(name),
                    {"height": 260},
                    note,
                )
            )
    if "risks" in result.table_names:
        posteriors = posteriors.merge(result.table("risks"), on="patient")
    note = f"The table `expected` has the courses of all patients; the first {SHOWN_PATIENTS} are drawn."
    return [
        Table(
            "Each patient",
            posteriors.rename(columns=lambda name: name.replace("_", " ").capitalize()),
            note,
        ),
        *blocks,
    ]


def build(result: AssignResult) -> Report:
    traces = [
        {
            "type": "histogram",
            "x": part["margin"][:20_000].tolist(),
            "name": cluster_name(group),
            "marker": {"color": colour(group)},
        }
        for group, part in by_cluster(result.table("patients"))
    ]
    margins = Figure(
        "How clear each placement is",
        traces,
        "Margin (0 is a toss-up)",
        "Patients",
        {"barmode": "stack"},
    )
    methods = f"Patients were prepared as for model {result.model}, without refitting, and given the cluster {result.rule}."
    sections: dict[str, list[Figure | Table]] = {"Patients": [margins, flow(result.cohort)]}
    if "expected" in result.table_names:
        sections["What to expect"] = _expectations(result)
    if result.survival:
        clock = time_since(result.cohort)
        sections["Survival"] = survival.blocks(result.survival, result.table("survival"), clock)
        methods += f" {survival.methods(result.survival)}"
    return Report("New patients in known clusters", _finding(result), sections, methods)
