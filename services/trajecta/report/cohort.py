"""The parts of a report that describe a cohort."""

import numpy as np
import pandas as pd

from trajecta.arrays import Ints
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.patients import Patients
from trajecta.cohort.summary import CohortSummary, ValueCounts
from trajecta.cohort.transforms import TRANSFORMS
from trajecta.errors import counted
from trajecta.evidence.result import Finding
from trajecta.outcomes.survival.result import Survival
from trajecta.report.blocks import Blocks, Table
from trajecta.report.characteristics import characteristics
from trajecta.report.figures import Line, colour
from trajecta.report.naming import Naming
from trajecta.report.words import TESTS, listed, percent, spoken

MOST_BIOMARKERS = MOST_CLUSTERS = 12  # that are drawn or described one by one


def flow(
    naming: Naming, excluded: dict[str, str], evidence: Finding | None, survival: Survival | None
) -> Blocks:
    """From the file to each analysis. `excluded` has the reasons in words."""
    cohort = naming.cohort
    left = cohort.patients
    rows: list[tuple[str, int | None, int]] = [("In the data", None, left)]
    for step, after in cohort.steps.items():
        rows.append(
            (f"Excluded, with {excluded.get(step, spoken(step))}", left - after, left := after)
        )
    rows.append((f"In the {naming.kinds}’ analysis", None, cohort.included))
    if evidence and evidence.gap:
        rows.append(("Of those, tested for gaps", None, evidence.patients))
    if survival:
        rows.append(("For survival, again all in the data", None, left := cohort.patients))
        for reason, count in survival.left_out().items():
            rows.append((f"Left out, {reason}", count, left := left - count))
        rows.append(("At risk at the landmark", None, sum(survival.at_risk)))
        if survival.cox:
            rows.append(("Of those, in the Cox model", None, survival.cox_patients))
    patients = pd.DataFrame(rows, columns=["Step", "Left out", "Patients"]).astype(
        {"Left out": "Int64"}
    )
    values = pd.DataFrame(
        {naming.title(name): _fates(each) for name, each in cohort.values.items()}
    )
    values = values[values.any(axis=1)].reset_index(names="Values")
    return [
        Table("Flow of patients", patients),
        Table("Flow of visits", values, "Each value is one biomarker at one visit."),
    ]


def _fates(counts: ValueCounts) -> dict[str, int]:
    lost = {
        "Left out, with no time": counts.without_time,
        "Averaged with another at the same time": counts.averaged,
        "Left out, with nothing to be divided by": counts.without_divisor,
        "Left out, beyond the timeline": counts.off_timeline,
        "Left out for one nearer to a time point": counts.superseded,
    }
    lost["Left out with their patient"] = counts.read - counts.used - sum(lost.values())
    return {
        "In the data": counts.read,
        **lost,
        "Used": counts.used,
        "Filled in beside those": counts.filled,
    }


def use_of_values(naming: Naming) -> list[str]:
    """A sentence for the finding, if any were not used."""
    read, used = np.sum([(each.read, each.used) for each in naming.cohort.values.values()], axis=0)
    if used == read:
        return []
    return [
        f"It uses {used:,} of the {counted(read, 'value')} that were measured, and leaves out {percent(1 - used / read)}."
    ]


def about_values(naming: Naming) -> list[str]:
    """Sentences for a methods paragraph."""
    spec, names = naming.spec, naming.cohort.biomarkers
    found = [
        f"The values of {name} were divided by {spec.divide_by[name]}."
        for name in names
        if name in spec.divide_by
    ]
    for kind, transform in TRANSFORMS.items():
        if changed := [name for name in names if spec.transform.get(name) == kind]:
            found.append(f"The values of {listed(changed)} were {transform.phrase}.")
    for field, words in (
        ("censored", "were given as a limit of the assay, and were taken as that limit"),
        ("averaged", "repeated a patient’s time, and were averaged"),
    ):
        if count := sum(getattr(each, field) for each in naming.cohort.values.values()):
            found.append(f"Some values ({count:,}) {words}.")
    return found


def individuals(values: pd.DataFrame, cluster: int, points: int) -> Line:
    """Thin lines, for as many of one cluster's patients as have about so many values."""
    patients = values["patient"].drop_duplicates()
    shown = values[values["patient"].isin(patients[: 1 + points * len(patients) // len(values)])]
    breaks = np.flatnonzero(shown["patient"].ne(shown["patient"].shift()))
    x, y = (np.insert(shown[column].to_numpy(), breaks, np.nan) for column in ("time", "value"))
    return Line(x, y, colour(cluster), width=1, opacity=0.18)


def inclusion(cohort: CohortSummary) -> str:
    said = f"{cohort.included:,} of {counted(cohort.patients, 'patient')} included"
    lost = ", ".join(f"{n:,} {spoken(why)}" for why, n in cohort.excluded.items())
    return f"{said} (excluded: {lost})." if lost else f"{said}."


def table_one(
    naming: Naming, patients: Patients, cohort: Cohort, labels: Ints, tested: pd.DataFrame | None
) -> Table:
    """`tested` is the result's table `covariates`."""
    values = patients.first_values[cohort.summary.biomarkers]
    values = values.rename(columns=lambda name: f"First {naming.title(name)}")
    if patients.covariates is not None:
        values = pd.concat([values, patients.covariates.rename(columns=naming.title)], axis=1)
    present = np.unique(labels)
    clusters = sorted(present[present < MOST_CLUSTERS], key=lambda each: each < 0)  # noise last
    groups = {naming.group(each): labels == each for each in clusters}
    compared = [naming.group(each) for each in clusters if each >= 0]
    if tested is not None:
        tested = (
            tested.drop_duplicates("covariate").set_index("covariate").rename(index=naming.title)
        )
    table = characteristics(
        f"Patients by {naming.kind}", values[cohort.reason < 0], groups, compared, tested
    )
    table.note += f" The biomarkers are not tested, since they made the {naming.kinds}."
    if present[-1] >= MOST_CLUSTERS:
        table.note += f" Only the {MOST_CLUSTERS} largest {naming.kinds} have a column."
    return table


def about_covariates(tested: pd.DataFrame, naming: Naming) -> list[str]:
    """A sentence for a methods paragraph, from the result's table `covariates`."""
    tests = tested.drop_duplicates("covariate").dropna(subset="test")
    said = [
        f"{listed(map(naming.title, rows['covariate']))} by {TESTS[str(test)]}"
        for test, rows in tests.groupby("test", sort=False)
    ]
    corrected = ", with Holm’s correction" * (len(tests) > 1)
    return (
        [f"Covariates were compared between the {naming.kinds}{corrected}: {'; '.join(said)}."]
        if said
        else []
    )
