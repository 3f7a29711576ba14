"""The parts of a report that describe a cohort."""

import numpy as np
import pandas as pd

from trajecta.cohort.summary import CohortSummary
from trajecta.report.blocks import Table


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


def inclusion(cohort: CohortSummary) -> str:
    said = f"{cohort.included:,} of {cohort.patients:,} patients included"
    lost = ", ".join(f"{n:,} {why.replace('_', ' ')}" for why, n in cohort.excluded.items())
    return f"{said} (excluded: {lost})." if lost else f"{said}."
