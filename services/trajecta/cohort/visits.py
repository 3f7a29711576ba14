"""Any layout of a table as one thing: a variable's values, by patient and time."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.arrays import Bools, Floats, Ints
from trajecta.cohort.codes import Doubts, check_codes
from trajecta.cohort.ids import about_lookalikes, read_ids
from trajecta.cohort.layout import Layout, VisitColumn, descriptor_columns, visit_columns
from trajecta.cohort.options import Preparation
from trajecta.cohort.summary import StudyDates
from trajecta.cohort.units import Measured, check_units
from trajecta.cohort.visit_times import about_order, read_times
from trajecta.errors import InputError, in_rows, some, suggest
from trajecta.io.summary import Column, loosely
from trajecta.io.tables.cells import ABSENT
from trajecta.io.tables.numbers import parse_numbers
from trajecta.io.tables.table import Table, spell
from trajecta.io.tables.visit_labels import DAYS_IN


class Values(NamedTuple):
    """One variable's known values, sorted by patient, time and value."""

    patient: Ints
    time: Floats
    value: Floats

    def where(self, chosen: np.ndarray) -> Values:
        if chosen.dtype == bool and chosen.all():
            return self
        return Values(*(column[chosen] for column in self))

    def until(self, time: float) -> Values:
        """What was known by then. A value with no time, such as a sex, always was."""
        return self.where(~(self.time > time))

    @classmethod
    def sorted_from(cls, pieces: list[Values]) -> Values:
        values = cls(*map(np.concatenate, zip(*pieces, strict=True)))
        values = values.where((values.patient >= 0) & ~np.isnan(values.value))
        step = np.diff(values.patient)
        if ((step > 0) | ((step == 0) & (np.diff(values.time) > 0))).all():
            return values
        keys = [(name, "ascending") for name in cls._fields]
        return values.where(pc.sort_indices(pa.table(values._asdict()), keys).to_numpy())


class Cells(NamedTuple):
    """Where some of a variable's values are: a column, and its rows `at` or else all."""

    column: Column
    at: Ints | None
    patient: Ints
    time: Floats
    is_screening: Bools | bool


@dataclass
class Visits:
    """`time` has an entry per row, unless the table has a column per visit."""

    dataset: Table
    spec: Preparation
    ids: pa.Array  # the patients, in an order that does not depend on that of the rows
    patient: Ints  # each row's place in `ids`, or -1
    origins: Floats  # what was subtracted from each patient's times
    time: Floats | None = None
    time_unit: str | None = None
    time_origin: str = "given"
    start: float = 0.0  # the time at which most patients start
    dates: StudyDates | None = None  # if time counts from a date
    is_dated: bool = False
    is_screening: Bools | None = None  # for each row, if the times are labels
    units: dict[str, str] = field(default_factory=dict)  # of the variables read so far, if stated
    usual_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # from a model
    warnings: list[str] = field(default_factory=list)  # about all that has been read so far

    def warn(self, warnings: Iterable[str]) -> None:
        self.warnings += [each for each in warnings if each not in self.warnings]

    def first_and_last_times(self) -> tuple[Floats, Floats]:
        """Of each patient's rows; NaN for a patient with no time. A row for all visits is at 0."""
        time = np.zeros(len(self.patient)) if self.time is None else self.time
        first, last = np.full((2, len(self.ids) + 1), np.nan)  # the extra one is for no patient
        np.fmin.at(first, self.patient, time)
        np.fmax.at(last, self.patient, time)
        return first[:-1], last[:-1]

    def numbers(self, name: str, over_time: bool = False) -> tuple[Values, int]:
        """The values, and how many of them were assay limits.

        `over_time` is for a variable that is followed, and not one that describes the patient.
        """
        located = self._locate(name, over_time)
        pieces, parts, uncensored, rows, censored = [], [], [], [], 0
        for column, at, patient, time, _ in located:
            numbers = self.dataset.numbers(column, at, self.spec.missing_codes(name, column.name))
            at = np.arange(len(patient)) if at is None else at
            pieces.append(Values(patient, time, numbers.values))
            parts.append(Measured(column, at, numbers.values))
            uncensored.append(np.where(numbers.censored, np.nan, numbers.values))
            rows.append(self.dataset.rows[at])
            censored += int(numbers.censored.sum())
        if over_time:
            given = self.spec.columns.unit if self.spec.columns else None
            unit, warnings = check_units(self.dataset, name, parts, given)
            self.units |= {name: unit} if unit else {}
            self.warn(warnings)
        is_answered = self.spec.lists_codes(name, *(cells.column.name for cells in located))
        labels = located[0].column.labels or {}
        doubts = Doubts(is_answered, labels=labels, usual=self.usual_ranges.get(name))
        self.warn(check_codes(name, np.concatenate(uncensored), np.concatenate(rows), doubts))
        return Values.sorted_from(self._one_baseline(name, located, pieces)), censored

    def texts(self, name: str, over_time: bool = False) -> tuple[Values, list[str]]:
        """Values that number the texts. Of spellings that differ in case, the commonest stays."""
        located, pieces = self._locate(name, over_time), []
        spellings: list[str] = []
        for column, at, patient, time, _ in located:
            codes, words = self.dataset.texts(
                column, at, self.spec.missing_codes(name, column.name)
            )
            pieces.append(Values(patient, time, np.where(codes < 0, -1, codes + len(spellings))))
            spellings += words
        used = np.concatenate([piece.value for piece in pieces]).astype(np.int64)
        counts = np.bincount(used + 1, minlength=len(spellings) + 1)[1:]
        keys = [loosely(word) for word in spellings]
        chosen = {key: word for key, _, word in sorted(zip(keys, counts, spellings, strict=True))}
        number = np.append(pd.Index(list(chosen)).get_indexer(pd.Index(keys)), np.nan)
        pieces = [piece._replace(value=number[piece.value.astype(np.int64)]) for piece in pieces]
        return Values.sorted_from(self._one_baseline(name, located, pieces)), list(chosen.values())

    def has(self, name: str) -> bool:
        """For a table with a row per patient."""
        return bool(descriptor_columns(self.dataset.summary, self.spec, name, None).columns)

    def varies(self, name: str) -> bool:
        """Whether the table has room for more than one value a patient."""
        return self.time is not None or len(self._columns_of(name, over_time=True)) > 1

    def holds_numbers(self, name: str) -> bool:
        """Whether most cells are numbers that are not the codes of labels."""
        balance = 0
        for column, at, *_ in self._locate(name, over_time=False):
            cells = self.dataset.cells(column, at, self.spec.missing_codes(name, column.name))
            numbers = parse_numbers(cells, column.decimal)
            known = numbers.values[~np.isnan(numbers.values)]
            if column.labels and set(map(spell, np.unique(known))) <= set(column.labels):
                return False
            balance += len(known) - int(numbers.unreadable.sum())
        return balance > 0

    def _locate(self, name: str, over_time: bool) -> list[Cells]:
        summary, columns = self.dataset.summary, self.spec.columns
        if self.time is None:
            everyone = np.ones(len(self.patient))
            return [
                Cells(column, None, self.patient, time * everyone, is_screening)
                for column, time, is_screening in self._columns_of(name, over_time)
                if not np.isnan(time)
            ]
        screening = False if self.is_screening is None else self.is_screening
        if columns and columns.value and (len(at := self._rows_of(name)) or not summary.find(name)):
            if len(at) == 0:
                hint = suggest(name, self._variables[1])
                if name in ABSENT.to_pylist():
                    hint = "That is read as an empty cell, so give the variable another name."
                raise InputError(f"Column {columns.variable!r} never has {name!r}. {hint}")
            column = summary.column(columns.value, "columns.value")
            screening = False if self.is_screening is None else self.is_screening[at]
            return [Cells(column, at, self.patient[at], self.time[at], screening)]
        return [Cells(summary.column(name, name), None, self.patient, self.time, screening)]

    def _columns_of(self, name: str, over_time: bool) -> list[VisitColumn]:
        summary, find = self.dataset.summary, visit_columns if over_time else descriptor_columns
        layout: Layout = find(summary, self.spec, name, self.time_unit)
        if layout.unread:
            read = some(each.column.name for each in layout.columns)
            self.warn([f"{name!r} is read from {read}, and not from {some(layout.unread)}."])
        if layout.is_order:
            self.warn(about_order(name))
        if layout.columns and all(np.isnan(each.time) for each in layout.columns):
            raise InputError(f"No column of {name!r} has a time.", field="visit_times")
        return layout.columns or [VisitColumn(summary.column(name, name))]

    def _one_baseline(self, name: str, located: list[Cells], pieces: list[Values]) -> list[Values]:
        """Screening stands in for the baseline only where a patient has no value there."""
        if not any(np.any(cells.is_screening) for cells in located):
            return pieces
        values = Values(*map(np.concatenate, zip(*pieces, strict=True)))
        screening = np.concatenate([np.broadcast_to(c.is_screening, len(c.time)) for c in located])
        known = ~np.isnan(values.value)
        # After a change of origin, a patient's baseline is still at the time of their screening.
        screened_at = np.full(len(self.ids) + 1, np.nan)
        screened_at[values.patient[screening]] = values.time[screening]
        at_baseline = known & ~screening & (values.time == screened_at[values.patient])
        replaced = known & screening & np.isin(values.patient, values.patient[at_baseline])
        if name in (self.spec.biomarkers or []) and (known & screening).any():
            self.warn(
                [
                    f"Of the screening values of {name}, {replaced.sum():,} are left out for the "
                    f"baseline's, and {(known & screening & ~replaced).sum():,} stand in for a "
                    "missing one. To give screening a time of its own, use visit_times."
                ]
            )
        return [values.where(~replaced)]

    @cached_property
    def _variables(self) -> tuple[Ints, list[str]]:
        assert self.spec.columns is not None and self.spec.columns.variable is not None
        column = self.dataset.summary.column(self.spec.columns.variable, "columns.variable")
        return self.dataset.texts(column)

    def _rows_of(self, name: str) -> Ints:
        codes, words = self._variables
        alike = [at for at, word in enumerate(words) if loosely(word) == loosely(name)]
        return np.flatnonzero(np.isin(codes, alike))


def read_visits(dataset: Table, spec: Preparation, time_unit: str | None = None) -> Visits:
    """Times are still as the file has them; `origin` says what they count from.

    Labels such as "Week 2" are put in `time_unit`, or else in the smallest unit that they name.
    """
    summary, columns = dataset.summary, spec.columns
    key = summary.column(columns.patient, "columns.patient") if columns else summary.columns[0]
    ids, patient = read_ids(dataset, key)
    visits = Visits(dataset, spec, ids, patient, np.zeros(len(ids)))
    visits.warn(about_lookalikes(ids))
    if footer := summary.read.footer_rows:
        visits.warn([f"Totals or notes below the table are skipped, in {in_rows(footer)}."])

    nameless = patient < 0
    if columns is None:  # ready series: the rows are the steps
        visits.time = np.asarray(pd.Series(patient).groupby(patient).cumcount(), np.float64)
    elif columns.time:
        times = read_times(
            dataset, summary.column(columns.time, "columns.time"), spec, patient, time_unit
        )
        visits.time, visits.time_unit = times.time, times.unit
        visits.is_dated, visits.is_screening = times.is_dated, times.is_screening
        visits.warn(times.warnings)
        nameless &= ~np.isnan(visits.time)  # a row of totals has neither
        if np.isnan(visits.time).all():
            raise InputError("No row has a time.", field="columns.time")
    else:
        units = [
            visit_columns(summary, spec, name, time_unit).unit for name in spec.biomarkers or []
        ]
        visits.time_unit = min(filter(None, units), key=DAYS_IN.__getitem__, default=None)
    stated, given = visits.time_unit, (spec.time_unit or "").casefold()
    if stated and given and not stated.startswith(given):
        message = f"The data counts time in {stated}, and time_unit converts nothing."
        raise InputError(message, field="time_unit")
    if nameless.any():
        row = dataset.rows[nameless.argmax()]
        raise InputError(f"Row {row} has no patient in column {key.name!r}.")
    return visits
