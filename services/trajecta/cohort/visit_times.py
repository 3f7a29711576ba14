"""The time of each row of a table."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats, Ints
from trajecta.cohort.codes import Doubts, check_codes
from trajecta.cohort.options import Preparation
from trajecta.errors import InputError, some
from trajecta.io.summary import Column, loosely
from trajecta.io.tables.cells import ABSENT_NUMBER
from trajecta.io.tables.table import Table
from trajecta.io.tables.visit_labels import label_times, spelling

REDCAP_EVENT = "redcap_event_name"
LEAST_CODE = 500  # month 96 and day -1 are visits
_VISIT_NUMBER = re.compile(r"a?visit_?(n|no|num|number)|.*vnum")


class RowTimes(NamedTuple):
    time: Floats
    unit: str | None
    warnings: list[str]
    is_dated: bool = False
    is_screening: Bools | None = None


def read_times(
    dataset: Table, column: Column, spec: Preparation, patient: Ints, unit: str | None
) -> RowTimes:
    """Labels such as "Week 2" are put in `unit`, if that is given."""
    missing = spec.missing_codes(column.name)
    if column.kind == "visit_code" or spec.visit_times:
        codes, words = dataset.texts(column, missing=[*missing, *ABSENT_NUMBER.to_pylist()])
        found = label_times(words, spec.visit_times, unit)
        warnings = about_order(column.name) if found.is_order else []
        present = {spelling(word) for word in words}
        if unused := [label for label in spec.visit_times if spelling(label) not in present]:
            warnings.append(f"No row has the visit {some(unused)} of visit_times.")
        time, is_screening = np.append(found.times, np.nan), np.append(found.is_screening, False)
        return RowTimes(time[codes], found.unit, warnings, is_screening=is_screening[codes])
    time, unit, warnings = dataset.times(column, spec.date_order, missing)
    if unit is None:
        is_number = bool(_VISIT_NUMBER.fullmatch(loosely(column.name)))
        doubts = Doubts(spec.lists_codes(column.name), 0 if is_number else LEAST_CODE)
        warnings += check_codes(column.name, time, dataset.rows, doubts)
        if is_number:
            warnings += about_order(column.name)
    if column.kind == "clock":
        _check_midnight(column, time, patient)
    return RowTimes(_from_event_rows(dataset, time, patient), unit, warnings, unit == "days")


def about_order(name: str) -> list[str]:
    return [
        f"The visits of {name!r} are numbered, and the numbers are taken as their times. If they "
        "are spaced otherwise, give visit_times."
    ]


def _check_midnight(column: Column, hours: Floats, patient: Ints) -> None:
    """Times of day that pass midnight would be put in the wrong order."""
    order = np.lexsort((hours, patient))
    leaps = (np.diff(hours[order]) > 12) & (np.diff(patient[order]) == 0)
    falls = (np.diff(hours) < -12) & (np.diff(patient) == 0)
    if np.nanmax(hours, initial=0) < 24 and min(leaps.sum(), falls.sum()) > patient.max() / 2:
        raise InputError(
            f"The times in column {column.name!r} seem to pass midnight. Add the date, or count on "
            "past 24:00.",
            field="columns.time",
        )


def _from_event_rows(dataset: Table, time: Floats, patient: Ints) -> Floats:
    """REDCap gives a repeating form rows of its own, and the time only on the row of its event."""
    if (column := dataset.summary.find(REDCAP_EVENT)) is None or not np.isnan(time).any():
        return time
    event, _ = dataset.texts(column)
    by_event = pd.Series(time).groupby([patient, event])
    earliest, latest = by_event.transform("min"), by_event.transform("max")
    return np.where(np.isnan(time) & (earliest == latest) & (event >= 0), earliest, time)
