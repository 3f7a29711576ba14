"""What could make groups differ without any difference in their brains: site, age, sex, motion."""

from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.stats import rankdata

from trajecta.arrays import Floats
from trajecta.connectivity.study import Study
from trajecta.errors import InputError
from trajecta.io.summary import Column, Summary
from trajecta.io.tables.table import Table

USUAL_NAMES = {
    "age": ("age", "age_at_scan", "age_years"),
    "sex": ("sex", "gender"),
    "motion": ("mean_fd", "func_mean_fd", "meanfd", "fd_mean", "fd", "motion", "head_motion"),
}
MOTION = "mean_fd"  # as it is called when it comes from the scans' own files
MOST_CATEGORIES = 20
PEOPLE_FOR_TWO_BINS, MOST_BINS = 40, 10


def usual_column(summary: Summary, kind: str) -> Column | None:
    found = (summary.find(name) for name in USUAL_NAMES[kind])
    return next((column for column in found if column and column.kind != "empty"), None)


def read_nuisances(
    dataset: Table, study: Study[Any], names: list[str] | None, outcome: str | None
) -> pd.DataFrame:
    """Numbers or categories for each of `study.people`; by default age, sex and motion."""
    summary, rows, scans = dataset.summary, study.scans["row"].to_numpy(), study.scans
    table: dict[str, Any] = {}
    if names is None:
        columns = [found for kind in USUAL_NAMES if (found := usual_column(summary, kind))]
        columns = [each for each in columns if each != (outcome and summary.find(outcome))]
        if not usual_column(summary, "motion") and scans[MOTION].notna().any():
            table[MOTION] = scans[MOTION].to_numpy()
    else:
        columns = [summary.column(name, "adjust_for") for name in names]
    for column in columns:
        if "number" in (column.kind, column.mostly) and not column.labels:
            # ABIDE and others write -9999 for a missing value.
            table[column.name] = dataset.numbers(column, rows, missing=[-9999]).values
            continue
        codes, words = dataset.texts(column, rows)
        spelled = pd.array([word.casefold() for word in words], dtype="str")
        if len(set(spelled)) > MOST_CATEGORIES:
            raise InputError(f"Column {column.name!r} has over {MOST_CATEGORIES} categories.")
        table[column.name] = spelled.take(codes, allow_fill=True)
    sessions = pd.DataFrame(table, index=scans.index).groupby(study.place)
    return sessions.first().assign(**sessions.mean(numeric_only=True))


def as_design(nuisances: pd.DataFrame, sites: pd.Series[str]) -> Floats:
    """The columns of a linear model. A missing number is the mean, with a column that marks it.

    Motion and age do not act in a straight line, so a number also enters in bins of equal size.
    """
    parts = [pd.get_dummies(sites).to_numpy(np.float64)]
    for _, values in nuisances.items():
        if values.dtype.kind != "f":
            parts.append(pd.get_dummies(values).to_numpy(np.float64))
        elif values.nunique() > 0:
            filled = values.fillna(values.mean()).to_numpy()
            terms = [(filled - filled.mean()) / (filled.std() or 1), values.isna().to_numpy()]
            if bins := min(2 * (len(values) // PEOPLE_FOR_TWO_BINS), MOST_BINS):
                place = (rankdata(filled) - 1) * bins // len(filled)
                terms += [place == each for each in range(bins)]
            parts.append(np.column_stack(terms))
    return np.hstack(parts)
