"""A table that has been read, and its columns as numbers, times or text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.arrays import Bools, Floats, Ints
from trajecta.errors import Doubt, InputError, in_rows
from trajecta.io.summary import Column, Summary
from trajecta.io.tables.cells import ABSENT_NUMBER, as_text, encode, is_text, mask, without
from trajecta.io.tables.numbers import Numbers, parse_numbers
from trajecta.io.tables.times import (
    UNITS,
    are_placeholders,
    compact_dates,
    lack_their_day,
    parse_times,
)

MOST_DOUBTED = 10  # different texts
Codes = Sequence[float | str]  # values that a spec declares to mean "missing"


class NotANumberError(InputError):
    """A cell has text, which may stand for a missing value."""


class ColumnTimes(NamedTuple):
    values: Floats
    unit: str | None  # if the way that they are written tells it
    warnings: list[str]


@dataclass(frozen=True)
class Table:
    summary: Summary
    arrow: pa.Table
    rows: Ints  # each row's number in the user's file

    def take(self, rows: list[int]) -> Table:
        summary = self.summary.model_copy(update={"rows": len(rows)})
        return Table(summary, self.arrow.take(rows), self.rows[rows])

    def cells(self, column: Column, at: Ints | None = None, missing: Codes = ()) -> pa.Array:
        """A code matches in any letter case, as a number however it is written, and as a label."""
        cells = self.arrow[column.name].combine_chunks()
        cells = cells if at is None else cells.take(at)
        if not missing:
            return cells
        words = {spell(code).casefold() for code in missing}
        words |= {
            code for code, label in (column.labels or {}).items() if label.casefold() in words
        }
        codes = parse_numbers(pa.array(words, pa.string()), ".")
        numbers = codes.values[~np.isnan(codes.values) & ~codes.censored]
        with np.errstate(over="ignore"):  # a float32 column has -9.9 as -9.8999996
            numbers = np.append(numbers, numbers.astype(np.float32))
        values = parse_numbers(cells, column.decimal)
        is_code = np.isin(values.values, numbers) & ~values.censored
        if is_text(cells):
            is_code |= mask(pc.is_in(pc.utf8_lower(cells), pa.array(words, pa.string())))
        return pc.if_else(is_code, None, cells) if is_code.any() else cells

    def numbers(self, column: Column, at: Ints | None = None, missing: Codes = ()) -> Numbers:
        """Refuses a cell that is neither a number nor missing."""
        numbers = parse_numbers(cells := self.cells(column, at, missing), column.decimal)
        rows = self.rows if at is None else self.rows[at]
        if numbers.unreadable.any():
            texts = as_text(cells.filter(numbers.unreadable).unique()[:MOST_DOUBTED]).to_pylist()
            doubt = Doubt(column.name, texts, rows[numbers.unreadable].tolist())
            raise not_a_number(column, doubt.rows[0], doubt=doubt)
        if numbers.ambiguous.any():
            raise ambiguous_number(column, rows[numbers.ambiguous.argmax()])
        if len(unmarked := _fractions_among_percentages(cells, numbers.values)):
            raise InputError(
                f"In column {column.name!r}, {in_rows(rows[unmarked].tolist())}, a number without "
                "% could be a fraction or a percentage. Write them all alike."
            )
        return numbers

    def texts(
        self, column: Column, at: Ints | None = None, missing: Codes = ()
    ) -> tuple[Ints, list[str]]:
        """Each cell's place (-1 if it is empty) in a list of the distinct texts."""
        codes, distinct = encode(self.cells(column, at, missing))
        words = as_text(distinct).to_pylist()
        return codes, [column.labels.get(w, w) for w in words] if column.labels else words

    def times(self, column: Column, date_order: str | None, missing: Codes = ()) -> ColumnTimes:
        """Numbers, dates or HH:MM."""
        kind = column.mostly or column.kind
        if kind not in UNITS:
            values = self.numbers(column, missing=missing).values
            days = compact_dates(values)
            return ColumnTimes(values, None, []) if days is None else self._dates(column, days)
        if column.date_order == "ambiguous" and date_order is None:
            raise ambiguous_dates(column)
        codes, words = encode(without(self.cells(column, missing=missing), ABSENT_NUMBER))
        times = parse_times(words, kind, date_order or column.date_order)
        if (wrong := np.append(times.unreadable, False)[codes]).any():
            raise not_a_time(column, self.rows[wrong.argmax()])
        values = np.append(times.values, np.nan)[codes]
        if kind == "clock":
            return ColumnTimes(values, UNITS[kind], [])
        return self._dates(column, values, np.append(lack_their_day(words), False)[codes])

    def _dates(self, column: Column, days: Floats, no_day: Bools | None = None) -> ColumnTimes:
        def where(flags: Bools) -> str:
            return f"In column {column.name!r}, {in_rows(self.rows[flags].tolist())}"

        warnings = []
        if (placeholder := are_placeholders(days)).any():
            days = np.where(placeholder, np.nan, days)
            warnings += [f"{where(placeholder)}, a placeholder such as 1900-01-01 is left out."]
        # Where no date has its day, the first of the month serves as well as any.
        if no_day is not None and 0 < (no_day & ~placeholder).sum() < np.isfinite(days).sum():
            days = days + 14 * no_day
            warnings += [f"{where(no_day)}, a date without its day is taken as the 15th."]
        return ColumnTimes(days, UNITS["date"], warnings)


def _fractions_among_percentages(cells: pa.Array, values: Floats) -> Ints:
    """Such as 0.55 among 50% and 61%."""
    if not is_text(cells) or not (marked := mask(pc.ends_with(cells, "%"))).any():
        return np.zeros(0, np.int64)
    small = ~marked & (values > 0) & (values < 1)
    is_apart = (values[marked] > 1).all() and not (~marked & (values > 1)).any()
    return np.flatnonzero(small & is_apart)


def spell(code: float | str) -> str:
    return code.strip() if isinstance(code, str) else f"{code:.15g}"


def not_a_number(
    column: Column, row: object, field: str | None = None, doubt: Doubt | None = None
) -> InputError:
    return NotANumberError(
        f"Column {column.name!r} has text that is not a usable number in row {row}. "
        "Correct or empty that cell. In a table of visits, you can also list it under `missing`.",
        field=field,
        doubt=doubt,
    )


def ambiguous_number(column: Column, row: object, field: str | None = None) -> InputError:
    return InputError(
        f"In column {column.name!r}, row {row}, the comma could mark decimals or thousands. "
        "Save the file with decimal points and without thousands separators.",
        field=field,
    )


def not_a_time(column: Column, row: object, field: str | None = None) -> InputError:
    advice = {
        "date": "Other rows have dates, in one order of day and month. Correct it, or list it "
        "under `missing`.",
        "clock": "Other rows have HH:MM. Correct it, or list it under `missing`.",
    }.get(
        column.mostly or column.kind,
        "Times are numbers, dates, HH:MM, or labels such as Baseline and Week 2. Give those of "
        'other labels in visit_times, as in {"V04": 12}.',
    )
    message = f"Column {column.name!r} has no readable time in row {row}. {advice}"
    return InputError(message, field=field)


def ambiguous_dates(column: Column) -> InputError:
    return InputError(
        f"The dates in column {column.name!r} could be day-first or month-first. "
        "Set date_order to day_first or month_first.",
        field="date_order",
    )
