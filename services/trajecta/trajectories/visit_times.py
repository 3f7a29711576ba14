"""The time of each row of a table."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats, Ints
from trajecta.errors import some
from trajecta.tables.cells import ABSENT_NUMBER
from trajecta.tables.dataset import Dataset
from trajecta.tables.summary import Column
from trajecta.tables.visit_labels import label_times, spelling
from trajecta.trajectories.codes import check_codes
from trajecta.trajectories.spec import Preparation

REDCAP_EVENT = "redcap_event_name"
LEAST_CODE = 500  # month 96 and day -1 are visits


class RowTimes(NamedTuple):
    time: Floats
    unit: str | None
    warnings: list[str]
    is_dated: bool = False
    is_screening: Bools | None = None


def read_times(
    dataset: Dataset, column: Column, spec: Preparation, patient: Ints, unit: str | None
) -> RowTimes:
    """Labels such as "Week 2" are put in `unit`, if that is given."""
    missing = spec.missing_codes(column.name)
    if column.kind == "visit_code" or spec.visit_times:
        codes, words = dataset.texts(column, missing=[*missing, *ABSENT_NUMBER.to_pylist()])
        found = label_times(words, spec.visit_times, unit)
        warnings = about_order(column.name) * found.is_order
        present = {spelling(word) for word in words}
        if unused := [label for label in spec.visit_times if spelling(label) not in present]:
            warnings.append(f"No row has the visit {some(unused)} of visit_times.")
        time, is_screening = np.append(found.times, np.nan), np.append(found.is_screening, False)
        return RowTimes(time[codes], found.unit, warnings, is_screening=is_screening[codes])
    time, unit, warnings = dataset.times(column, spec.date_order, missing)
    if unit is None:
        warnings += check_codes(
            column.name, time, dataset.rows, spec.lists_codes(column.name), LEAST_CODE
        )
    return RowTimes(_from_event_rows(dataset, time, patient), unit, warnings, unit == "days")


def about_order(name: str) -> list[str]:
    return [
        f"The visits of {name!r} are numbered, and the numbers are taken as their times. If they "
        "are spaced otherwise, give visit_times."
    ]


def _from_event_rows(dataset: Dataset, time: Floats, patient: Ints) -> Floats:
    """REDCap gives a repeating form rows of its own, and the time only on the row of its event."""
    if (column := dataset.summary.find(REDCAP_EVENT)) is None or not np.isnan(time).any():
        return time
    event, _ = dataset.texts(column)
    by_event = pd.Series(time).groupby([patient, event])
    earliest, latest = by_event.transform("min"), by_event.transform("max")
    return np.where(np.isnan(time) & (earliest == latest) & (event >= 0), earliest, time)
