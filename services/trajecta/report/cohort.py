"""The parts of a report that describe a cohort."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from trajecta.cohort.options import Columns, VisitOptions
from trajecta.cohort.summary import CohortSummary
from trajecta.cohort.transforms import TRANSFORMS
from trajecta.report.blocks import Table, Trace, cluster_name, colour, in_words, line, number

MOST_CLUSTERS = 12


def flow(cohort: CohortSummary) -> Table:
    left = [cohort.patients, *cohort.steps.values()]
    steps = ["In the data", *(f"Excluding: {step.replace('_', ' ')}" for step in cohort.steps)]
    return Table(
        "Patient flow",
        pd.DataFrame({"Step": steps, "Excluded": [0, *-np.diff(left)], "Left": left}),
    )


def time_since(cohort: CohortSummary, column: str | None = None) -> str:
    since = " since the first visit" if cohort.time_origin == "first_visit" else ""
    since = f" since {cohort.dates.start:%Y-%m-%d}" if cohort.dates else since
    unit = cohort.time_unit or (column and f"in the unit of “{column}”")
    return f"Time{since} ({unit})" if unit else f"Time{since}"


def clock(cohort: CohortSummary, columns: Columns | None) -> str:
    return "Step" if columns is None else time_since(cohort, columns.time)


def measured(spec: VisitOptions, name: str) -> str:
    return f"{name} / {spec.divide_by[name]}" if name in spec.divide_by else name


def about_values(spec: VisitOptions, names: list[str]) -> list[str]:
    """Sentences for a methods paragraph."""
    divided = [f"{n} was divided by {spec.divide_by[n]}." for n in names if n in spec.divide_by]
    return divided + [
        f"{n} was {TRANSFORMS[spec.transform[n]].phrase}." for n in names if n in spec.transform
    ]


def individuals(values: pd.DataFrame, cluster: int, points: int) -> Trace:
    """Thin lines, for as many of one cluster's patients as have about so many values."""
    patients = values["patient"].drop_duplicates()
    shown = values[values["patient"].isin(patients[: 1 + points * len(patients) // len(values)])]
    breaks = np.flatnonzero(shown["patient"].ne(shown["patient"].shift()))
    x, y = (np.insert(shown[column].to_numpy(), breaks, np.nan) for column in ("time", "value"))
    return line(x, y, colour(cluster, 0.15), style={"width": 1}, hoverinfo="skip")


def value_axis(spec: VisitOptions, name: str) -> tuple[str, dict[str, Any]]:
    """Its title, and the figure's layout."""
    if spec.transform.get(name) == "log":
        return f"{measured(spec, name)} (log scale)", {
            "yaxis": {"type": "log", "minorloglabels": "complete"}
        }
    return measured(spec, name), {}


def covariates(table: pd.DataFrame, name_of: Callable[[int], str] = cluster_name) -> Table:
    table = table.query(f"cluster < {MOST_CLUSTERS}").fillna({"level": ""})
    table["cell"] = [
        f"{count} ({share:.0%})"
        if level
        else ""
        if np.isnan(mean)
        else f"{number(mean)} ({number(sd)})"
        for level, count, share, mean, sd in table[
            ["level", "count", "share", "mean", "sd"]
        ].to_numpy()
    ]
    keys = table.drop_duplicates(["covariate", "level"]).set_index(["covariate", "level"])
    wide = table.pivot(index=["covariate", "level"], columns="cluster", values="cell").loc[
        keys.index
    ]
    wide = wide.rename(columns=name_of)
    wide["Missing"] = table.groupby(["covariate", "level"])["missing"].sum()
    tests = in_words(keys, "test", "effect_measure")[
        ["test", "p_value", "p_holm", "effect_measure", "effect"]
    ]
    tests = tests.set_axis(["Test", "p", "p (Holm)", "Effect measure", "Effect"], axis="columns")
    frame = wide.join(tests).rename_axis(["Covariate", "Level"]).reset_index()
    return Table("Covariates", frame, "Mean (SD), or patients (share).")


def inclusion(cohort: CohortSummary) -> str:
    said = f"{cohort.included:,} of {cohort.patients:,} patients included"
    lost = ", ".join(f"{n:,} {why.replace('_', ' ')}" for why, n in cohort.excluded.items())
    return f"{said} (excluded: {lost})." if lost else f"{said}."
