"""Finding out what each column holds."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.arrays import Bools, Floats, Ints
from trajecta.io.summary import Column, Kind
from trajecta.io.tables.cells import ABSENT_NUMBER, column_threads, encode, is_text, without
from trajecta.io.tables.numbers import decimal_marks, parse_numbers
from trajecta.io.tables.times import parse_times
from trajecta.io.tables.visit_labels import read_label

# A column is taken for times of a kind if some of its first cells are.
SURVEYED_CELLS, MOST_UNREADABLE = 200, 0.9
MOST_LABELS = 20_000


def survey(
    table: pa.Table, rows: Ints, typed_by_hand: bool, marks: list[set[str]] | None = None
) -> list[Column]:
    """In a text file, a column that does not show its decimal mark takes that of the others."""
    columns = [column.chunk(0) for column in table.combine_chunks().columns]  # without a copy
    threads = column_threads(columns)
    marks = marks or threads.map(decimal_marks, columns)
    in_file = set().union(*marks) if typed_by_hand else set()
    each = zip(table.column_names, columns, (own or in_file for own in marks), strict=True)
    return threads.map(lambda column: _describe(*column, rows), list(each))


def _describe(name: str, cells: pa.Array, marks: set[str], rows: Ints) -> Column:
    def first_row(flags: Bools) -> int | None:
        return int(rows[flags.argmax()]) if flags.any() else None

    decimal = next(iter(marks)) if len(marks) == 1 else None
    numbers = parse_numbers(cells, decimal)
    known = ~np.isnan(numbers.values)
    column = Column(
        name=name,
        kind="number" if known.any() else "empty",
        missing=len(cells) - int(np.count_nonzero(known | numbers.unreadable | numbers.ambiguous)),
        distinct=_count_distinct(cells, numbers.values, known),
        censored=int(np.count_nonzero(numbers.censored)),
        decimal=decimal,
        unreadable_row=first_row(numbers.unreadable),
        ambiguous_row=first_row(numbers.ambiguous),
    )
    if column.unreadable_row is None and column.ambiguous_row is None:
        return column
    column.kind, column.missing = "text", cells.null_count
    if not is_text(cells) or known.sum() > numbers.unreadable.sum():
        column.mostly = "number"
        return column
    codes, words = encode(without(cells, ABSENT_NUMBER))
    early = codes[codes >= 0][:SURVEYED_CELLS]
    kinds: list[Kind] = ["date", "clock", "visit_code"]
    for kind in kinds if len(words) <= MOST_LABELS else kinds[:-1]:
        unreadable, _ = _unreadable(words[: early.max(initial=-1) + 1], kind)
        if unreadable[early].sum() <= len(early) * MOST_UNREADABLE:
            unreadable, column.date_order = _unreadable(words, kind)
            column.unreadable_row = first_row(np.append(unreadable, False)[codes])
            column.kind = "text" if column.unreadable_row else kind
            column.mostly = kind if column.unreadable_row else None
            break
    return column


def _count_distinct(cells: pa.Array, values: Floats, known: Bools) -> int | None:
    """None for fractional numbers."""
    if any((np.floor(part) < part).any() for part in (values[:SURVEYED_CELLS], values)):
        return None
    are_numbers = is_text(cells) and np.count_nonzero(known) == len(cells) - cells.null_count
    if not are_numbers or np.fmax.reduce(np.abs(values), initial=0) > 2**40:
        return int(pc.count_distinct(cells).as_py())
    # Sorting numbers is many times quicker than hashing texts. Their lengths tell 007 from 7.
    keys = (1024 * values + pc.binary_length(cells).fill_null(0).to_numpy())[known]
    keys.sort()
    return min(len(keys), 1) + int(np.count_nonzero(keys[1:] != keys[:-1]))


def _unreadable(words: pa.Array, kind: Kind) -> tuple[Bools, Any]:
    """Which of the words are no times of that kind, and for dates their order."""
    if kind == "visit_code":
        return np.array([read_label(word) is None for word in words.to_pylist()], bool), None
    times = parse_times(words, kind)
    return times.unreadable, times.date_order
