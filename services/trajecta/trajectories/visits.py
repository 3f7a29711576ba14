"""Any layout of a table as one thing: a variable's values, by patient and time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.arrays import Floats, Ints
from trajecta.errors import InputError, suggest
from trajecta.tables.cells import as_text, encode
from trajecta.tables.dataset import Dataset, spell
from trajecta.tables.numbers import parse_numbers
from trajecta.tables.summary import Column, loosely
from trajecta.trajectories.layout import visit_columns
from trajecta.trajectories.saved import StudyDates
from trajecta.trajectories.spec import Preparation

UNIT_COLUMNS = ("unit_concept_id", "unit", "units")


class Values(NamedTuple):
    """One variable's known values, sorted by patient, time and value."""

    patient: Ints
    time: Floats
    value: Floats

    def where(self, chosen: np.ndarray) -> "Values":
        if chosen.dtype == bool and chosen.all():
            return self
        return Values(*(column[chosen] for column in self))

    def until(self, time: float) -> "Values":
        """What was known by then. A value with no time, such as a sex, always was."""
        return self.where(~(self.time > time))

    @classmethod
    def sorted_from(cls, pieces: list["Values"]) -> "Values":
        values = cls(*map(np.concatenate, zip(*pieces, strict=True)))
        values = values.where((values.patient >= 0) & ~np.isnan(values.value))
        step = np.diff(values.patient)
        if ((step > 0) | ((step == 0) & (np.diff(values.time) > 0))).all():
            return values
        keys = [(name, "ascending") for name in cls._fields]
        return values.where(pc.sort_indices(pa.table(values._asdict()), keys).to_numpy())


@dataclass
class Visits:
    """`time` has an entry per row, unless the table has a column per visit."""

    dataset: Dataset
    spec: Preparation
    ids: pa.Array  # the patients, in an order that does not depend on that of the rows
    patient: Ints  # each row's place in `ids`, or -1
    origins: Floats  # what was subtracted from each patient's times
    time: Floats | None = None
    time_unit: str | None = None
    time_origin: str = "given"
    start: float = 0.0  # the time at which most patients start
    dates: StudyDates | None = None  # if time counts from a date

    def first_and_last_times(self) -> tuple[Floats, Floats]:
        """Of each patient's rows; NaN for a patient with no time. A row for all visits is at 0."""
        time = np.zeros(len(self.patient)) if self.time is None else self.time
        first, last = np.full((2, len(self.ids) + 1), np.nan)  # the extra one is for no patient
        np.fmin.at(first, self.patient, time)
        np.fmax.at(last, self.patient, time)
        return first[:-1], last[:-1]

    def numbers(self, name: str) -> tuple[Values, int]:
        """The values, and how many of them were assay limits."""
        pieces, censored = [], 0
        for column, at, patient, time in self._locate(name):
            numbers = self.dataset.numbers(column, at, self.spec.missing_codes(name))
            pieces.append(Values(patient, time, numbers.values))
            censored += int(numbers.censored.sum())
        return Values.sorted_from(pieces), censored

    def texts(self, name: str) -> tuple[Values, list[str]]:
        """Values that number the texts. Of spellings that differ in case, the commonest stays."""
        pieces = []
        spellings: list[str] = []
        for column, at, patient, time in self._locate(name):
            codes, words = self.dataset.texts(column, at, self.spec.missing_codes(name))
            pieces.append(Values(patient, time, np.where(codes < 0, -1, codes + len(spellings))))
            spellings += words
        used = np.concatenate([piece.value for piece in pieces]).astype(np.int64)
        counts = np.bincount(used + 1, minlength=len(spellings) + 1)[1:]
        keys = [loosely(word) for word in spellings]
        chosen = {key: word for key, _, word in sorted(zip(keys, counts, spellings, strict=True))}
        number = np.append(pd.Index(list(chosen)).get_indexer(pd.Index(keys)), np.nan)
        pieces = [piece._replace(value=number[piece.value.astype(np.int64)]) for piece in pieces]
        return Values.sorted_from(pieces), list(chosen.values())

    def has(self, name: str) -> bool:
        return bool(self.dataset.summary.find(name) or visit_columns(self.dataset.summary, name))

    def holds_numbers(self, name: str) -> bool:
        """Whether most cells are numbers that are not the codes of labels."""
        balance = 0
        for column, at, *_ in self._locate(name):
            cells = self.dataset.cells(column, at, self.spec.missing_codes(name))
            numbers = parse_numbers(cells, column.decimal)
            known = numbers.values[~np.isnan(numbers.values)]
            if column.labels and set(map(spell, np.unique(known))) <= set(column.labels):
                return False
            balance += len(known) - numbers.unreadable.sum()
        return balance > 0

    def _locate(self, name: str) -> Iterator[tuple[Column, Ints | None, Ints, Floats]]:
        summary, columns = self.dataset.summary, self.spec.columns
        if self.time is None:
            for column, time in visit_columns(summary, name) or [(summary.column(name, name), 0)]:
                yield column, None, self.patient, np.full(len(self.patient), float(time))
        elif (
            columns and columns.value and (len(at := self._rows_of(name)) or not summary.find(name))
        ):
            if len(at) == 0:
                hint = suggest(name, self._variables[1])
                raise InputError(f"Column {columns.variable!r} never has {name!r}. {hint}")
            self._check_unit(name, at)
            yield (
                summary.column(columns.value, "columns.value"),
                at,
                self.patient[at],
                self.time[at],
            )
        else:
            yield summary.column(name, name), None, self.patient, self.time

    @cached_property
    def _variables(self) -> tuple[Ints, list[str]]:
        assert self.spec.columns is not None and self.spec.columns.variable is not None
        column = self.dataset.summary.column(self.spec.columns.variable, "columns.variable")
        return self.dataset.texts(column)

    def _rows_of(self, name: str) -> Ints:
        codes, words = self._variables
        alike = [at for at, word in enumerate(words) if loosely(word) == loosely(name)]
        return np.flatnonzero(np.isin(codes, alike))

    def _check_unit(self, name: str, at: Ints) -> None:
        assert self.spec.columns is not None
        names = [self.spec.columns.unit] if self.spec.columns.unit else UNIT_COLUMNS
        if column := next(filter(None, map(self.dataset.summary.find, names)), None):
            _, units = self.dataset.texts(column, at, missing=[0])  # OMOP's "no unit" is 0
            if len({loosely(unit) for unit in units}) > 1:
                raise InputError(
                    f"{name!r} has several units in column {column.name!r}. Convert it to one."
                )


def read_visits(dataset: Dataset, spec: Preparation) -> Visits:
    """Times are still as the file has them; `origin` says what they count from."""
    summary, columns = dataset.summary, spec.columns
    key = summary.column(columns.patient, "columns.patient") if columns else summary.columns[0]
    codes, words = encode(dataset.cells(key))
    ids = as_text(words)
    # Shorter first, which puts 2 before 10.
    by_id = pa.table({"length": pc.utf8_length(ids), "id": ids})
    order = pc.sort_indices(by_id, [("length", "ascending"), ("id", "ascending")]).to_numpy()
    place = np.full(len(ids) + 1, -1)
    place[order] = np.arange(len(ids))
    visits = Visits(dataset, spec, ids.take(order), place[codes], np.zeros(len(ids)))

    nameless = visits.patient < 0
    if columns is None:  # ready series: the rows are the steps
        visits.time = np.asarray(pd.Series(codes).groupby(codes).cumcount(), np.float64)
    elif columns.time:
        column = summary.column(columns.time, "columns.time")
        visits.time, visits.time_unit = dataset.times(
            column, spec.date_order, spec.missing_codes(columns.time)
        )
        nameless &= ~np.isnan(visits.time)  # a row of totals has neither
    if nameless.any():
        row = dataset.rows[nameless.argmax()]
        raise InputError(f"Row {row} has no patient in column {key.name!r}.")
    if len(ids) == 0:
        raise InputError(f"Column {key.name!r} names no patient.")
    if visits.time is not None and np.isnan(visits.time).all():
        raise InputError("No row has a time.", field="columns.time")
    return visits
