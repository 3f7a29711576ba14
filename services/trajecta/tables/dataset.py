"""A table that has been read, and its columns as numbers, times or text."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from trajecta.arrays import Floats, Ints
from trajecta.errors import InputError
from trajecta.tables.cells import ABSENT_NUMBER, as_text, encode, is_text, without
from trajecta.tables.numbers import Numbers, parse_numbers
from trajecta.tables.summary import Column, Summary
from trajecta.tables.times import UNITS, compact_dates, parse_times

_STORED = ("table", "rows", "matrices", "images")
Codes = Sequence[float | str]  # values that a spec declares to mean "missing"


@dataclass(frozen=True)
class Dataset:
    summary: Summary
    table: pa.Table
    rows: Ints  # each row's number in the user's file
    matrices: Sequence[Floats] = ()  # of scans: each row's time courses
    images: Sequence[dict[str, Any]] = ()  # or where its image is in the uploaded zip
    open_archive: Callable[[], IO[bytes]] = io.BytesIO

    def to_plain(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in _STORED}
        return plain | {"summary": self.summary.model_dump()}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Dataset":
        return cls(Summary(**plain["summary"]), *(plain[name] for name in _STORED))

    def cells(self, column: Column, at: Ints | None = None, missing: Codes = ()) -> pa.Array:
        cells = self.table[column.name].combine_chunks()
        cells = cells if at is None else cells.take(at)
        if missing and is_text(cells):
            return without(cells, pa.array([spell(code) for code in missing]))
        if numeric := [code for code in missing if not isinstance(code, str)]:
            return without(cells.cast(pa.float64()), pa.array(numeric, pa.float64()))
        return cells

    def numbers(self, column: Column, at: Ints | None = None, missing: Codes = ()) -> Numbers:
        """Refuses a cell that is neither a number nor missing."""
        numbers = parse_numbers(self.cells(column, at, missing), column.decimal)
        rows = self.rows if at is None else self.rows[at]
        if numbers.unreadable.any():
            raise not_a_number(column, rows[numbers.unreadable.argmax()])
        if numbers.ambiguous.any():
            raise ambiguous_number(column, rows[numbers.ambiguous.argmax()])
        numbers.values[np.isin(numbers.values, [c for c in missing if not isinstance(c, str)])] = (
            np.nan
        )
        return numbers

    def texts(
        self, column: Column, at: Ints | None = None, missing: Codes = ()
    ) -> tuple[Ints, list[str]]:
        """Each cell's place (-1 if it is empty) in a list of the distinct texts."""
        codes, distinct = encode(self.cells(column, at, missing))
        words = as_text(distinct).to_pylist()
        return codes, [column.labels.get(w, w) for w in words] if column.labels else words

    def times(
        self, column: Column, date_order: str | None, missing: Codes = ()
    ) -> tuple[Floats, str | None]:
        """The times, and their unit if the way that they are written tells it."""
        if column.kind not in UNITS:
            values = self.numbers(column, missing=missing).values
            days = compact_dates(values)
            return (values, None) if days is None else (days, UNITS["date"])
        codes, words = encode(without(self.cells(column, missing=missing), ABSENT_NUMBER))
        times = parse_times(words, column.kind, date_order or column.date_order)
        if (wrong := np.append(times.unreadable, False)[codes]).any():
            raise not_a_time(column, self.rows[wrong.argmax()])
        return np.append(times.values, np.nan)[codes], UNITS[column.kind]


def spell(code: float | str) -> str:
    return code.strip() if isinstance(code, str) else f"{code:.15g}"


def not_a_number(column: Column, row: object, field: str | None = None) -> InputError:
    return InputError(
        f"Column {column.name!r} has text that is not a usable number in row {row}. "
        "Correct it, or list it under `missing`.",
        field=field,
    )


def ambiguous_number(column: Column, row: object, field: str | None = None) -> InputError:
    return InputError(
        f"In column {column.name!r}, row {row}, the comma could mark decimals or thousands. "
        "Save the file with decimal points and without thousands separators.",
        field=field,
    )


def not_a_time(column: Column, row: object, field: str | None = None) -> InputError:
    return InputError(
        f"Column {column.name!r} has no readable time in row {row}. Times must all be numbers, "
        "or dates in one order of day and month, or HH:MM, or visit codes such as bl and m12.",
        field=field,
    )


def ambiguous_dates(column: Column) -> InputError:
    return InputError(
        f"The dates in column {column.name!r} could be day-first or month-first. "
        "Set date_order to day_first or month_first.",
        field="date_order",
    )
