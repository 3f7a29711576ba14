"""The report of an `assign` job."""

from collections.abc import Iterator
from pathlib import PurePath

import numpy as np
import pandas as pd

from trajecta.analyses.assign.result import AssignResult
from trajecta.analysis import Overview
from trajecta.cohort.options import Columns, Preparation
from trajecta.cohort.warnings import reasons_for_exclusion
from trajecta.errors import counted
from trajecta.report import cohort, survival
from trajecta.report.blocks import Blocks, Report, Table, by_cluster
from trajecta.report.cohort import MOST_BIOMARKERS, MOST_CLUSTERS
from trajecta.report.figures import Axis, Band, Figure, Line, Mark, colour, histogram
from trajecta.report.naming import Naming
from trajecta.report.words import capital, listed, number

DRAWN_PATIENTS, NAMED_PATIENTS = 6, 10


def overview(result: AssignResult) -> Overview:
    return Overview(
        [cohort.inclusion(result.cohort), *_finding(result, _naming(result))], pd.DataFrame(), []
    )


def _naming(result: AssignResult) -> Naming:
    """A result of version 0.1 has no record of its preparation."""
    spec = result.preparation or Preparation(columns=Columns(patient="patient", time="time"))
    return Naming(spec, result.cohort, *(("class", "classes") if result.is_latent else ()))


def _earlier_job(result: AssignResult) -> str:
    origin, job = result.origin, PurePath(result.spec.job).name
    files = f", on {listed(origin.file_names)}" if origin and origin.file_names else ""
    return f"“{origin.name}” ({job}){files}" if origin and origin.name else f"{job}{files}"


def build(result: AssignResult) -> Report:
    naming, patients = _naming(result), result.table("patients")
    unusual, finding = patients[patients["unusual"]], _finding(result, naming)
    if len(unusual):
        finding[2] += (
            f" {'That is patient' if len(unusual) == 1 else 'They are patients'} {listed(unusual['patient'], NAMED_PATIENTS)}."
        )
    steps = (
        reasons_for_exclusion(result.preparation, result.any_value) if result.preparation else {}
    )
    sections: dict[str, Blocks] = {
        f"The {naming.kinds}": _clusters(result, naming),
        "The patients": _patients(result, patients, naming) if len(patients) else [],
        "What to expect": _expectations(result, naming) if result.is_latent else [],
        "Survival": survival.blocks(result.survival, result.table("survival"), naming)
        if result.survival
        else [],
        "From the file to each analysis": cohort.flow(naming, steps, None, result.survival),
    }
    methods = [" ".join(_methods(result, naming)), survival.methods(result.survival, naming)]
    about = {"Model": result.model, "Of job": _earlier_job(result)}
    return Report(f"New patients in known {naming.kinds}", finding, sections, methods, about=about)


def _finding(result: AssignResult, naming: Naming) -> list[str]:
    patients, names = (
        result.cohort,
        listed(map(naming.title, result.cohort.biomarkers), MOST_BIOMARKERS),
    )
    counts = [f"{size:,} in {naming.kind} {at}" for at, size in enumerate(result.sizes)]
    noise = f", and leaves {result.noise:,} in none, as noise" if result.noise else ""
    finding = [
        f"Model {result.model} of job {_earlier_job(result)} groups patients by the course of {names}.",
        f"Of {counted(patients.patients, 'new patient')}, {patients.included:,} had enough values. The model puts {listed(counts)}{noise}.",
        f"{counted(result.unusual, 'patient is', 'patients are') if result.unusual else 'No patient is'} unlike every {naming.kind}.",
    ]
    if result.origin and result.origin.verdict:
        finding.append(f"In the earlier cohort, the verdict was: {result.origin.verdict}")
    if validation := result.validation:
        rand = validation.adjusted_rand_index
        finding.append(
            f"They could not be grouped afresh. {validation.reason}"
            if rand is None
            else f"Grouped afresh, they agree at an adjusted Rand index of {rand:z.2f}."
        )
    return finding + survival.finding(result.survival, naming)


def _clusters(result: AssignResult, naming: Naming) -> Blocks:
    rows = []
    for which, sketches in (
        ("Earlier", result.origin.clusters if result.origin else []),
        ("New", result.clusters),
    ):
        for each in sketches:
            row = {
                "order": each.cluster % 10**9,
                capital(naming.kind): naming.group(each.cluster),
                "Cohort": which,
                "Patients": each.patients,
            }
            for name in result.cohort.biomarkers[:MOST_BIOMARKERS]:
                first, last = each.first.get(name), each.last.get(name)
                row[naming.title(name)] = (
                    "" if first is None or last is None else f"{number(first)} → {number(last)}"
                )
            rows.append(row)
    if not rows:
        return []
    table = pd.DataFrame(rows).sort_values("order", kind="stable").drop(columns="order")
    return [
        Table(
            f"What the {naming.kinds} are",
            table,
            "The median of patients’ first values → that of their last.",
        )
    ]


def _patients(result: AssignResult, patients: pd.DataFrame, naming: Naming) -> Blocks:
    marks: list[Mark] = []
    for group, part in by_cluster(patients[patients["cluster"] < MOST_CLUSTERS]):
        marks.append(
            histogram(
                part["margin"].to_numpy(),
                np.linspace(0, 1, 21),
                colour(group),
                naming.group(group),
                sum(each.y for each in marks),
            )
        )
    margins = Figure(
        "How clear each placement is",
        marks,
        Axis("Margin (0 is a toss-up, and 1 is certain)"),
        Axis("Patients"),
    )
    if "risks" in result.table_names:
        patients = patients.merge(result.table("risks"), on="patient")
    table = patients.sort_values(["unusual", "margin"], ascending=[False, True]).assign(
        cluster=lambda t: t["cluster"].map(naming.group)
    )
    note = f"The unusual come first, and then the least clear. An unusual patient is less like every {naming.kind} than 99% of the model’s own patients were."
    note += " A risk is that of the event within the horizon, counted from the last visit." * (
        "risks" in result.table_names
    )
    return [
        margins,
        Table.of(
            "Each patient",
            table,
            note,
            cluster=capital(naming.kind),
            filled_share="Share not measured",
        ),
    ]


def _expectations(result: AssignResult, naming: Naming) -> Blocks:
    expected, blocks = result.table("expected"), Blocks()
    for patient, cluster in result.table("posteriors")[["patient", "cluster"]][
        :DRAWN_PATIENTS
    ].to_numpy():
        own = expected[
            (expected["patient"] == patient)
            & (expected["biomarker"] == (name := result.cohort.biomarkers[0]))
        ]
        marks = [
            Band(own["time"], own["low"], colour(cluster), top=own["high"]),
            Line(own["time"], own["expected"], colour(cluster)),
        ]
        blocks.append(
            Figure(
                f"Expected course of patient {patient}",
                marks,
                Axis(naming.clock),
                Axis(naming.title(name)),
                height=240,
            )
        )
    if blocks:
        blocks[
            0
        ].note = f"The band should hold 95% of new values. Up to {DRAWN_PATIENTS} patients are drawn; the table “expected” has all, with every biomarker."
    return blocks


def _methods(result: AssignResult, naming: Naming) -> Iterator[str]:
    yield f"New patients were prepared as for model {result.model} of the earlier job, with nothing refitted, and each was given the {naming.kind} {result.rule}."
    if result.preparation:
        yield from cohort.about_values(naming)
    if result.validation and result.validation.adjusted_rand_index is not None:
        yield f"To validate the {naming.kinds}, these patients were also grouped afresh, with the same method."
