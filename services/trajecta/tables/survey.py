"""Finding out what each column holds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.arrays import Bools, Ints
from trajecta.control import Control
from trajecta.tables.cells import ABSENT_NUMBER, encode, is_text, without
from trajecta.tables.numbers import decimal_marks, parse_numbers
from trajecta.tables.summary import Column
from trajecta.tables.times import UNITS, parse_times


def survey(table: pa.Table, rows: Ints, typed_by_hand: bool) -> list[Column]:
    """In a text file, a column that does not show its decimal mark takes that of the others."""
    columns = [column.chunk(0) for column in table.combine_chunks().columns]  # without a copy
    marks = Control().map(decimal_marks, columns)
    in_file = set().union(*marks) if typed_by_hand else set()
    each = zip(table.column_names, columns, (own or in_file for own in marks), strict=True)
    return Control().map(lambda column: _describe(*column, rows), list(each))


def _describe(name: str, cells: pa.Array, marks: set[str], rows: Ints) -> Column:
    def first_row(flags: Bools) -> int | None:
        return int(rows[flags.argmax()]) if flags.any() else None

    decimal = next(iter(marks)) if len(marks) == 1 else None
    numbers = parse_numbers(cells, decimal)
    known = ~np.isnan(numbers.values)
    whole = not (np.floor(numbers.values) < numbers.values).any()
    column = Column(
        name=name,
        kind="number" if known.any() else "empty",
        missing=int((~known & ~numbers.unreadable & ~numbers.ambiguous).sum()),
        distinct=pc.count_distinct(cells).as_py() if whole else None,
        censored=int(numbers.censored.sum()),
        decimal=decimal,
        unreadable_row=first_row(numbers.unreadable),
        ambiguous_row=first_row(numbers.ambiguous),
    )
    if column.unreadable_row is None and column.ambiguous_row is None:
        return column
    column.kind, column.missing = "text", cells.null_count
    if not is_text(cells) or known.sum() > numbers.unreadable.sum():
        return column
    codes, words = encode(without(cells, ABSENT_NUMBER))
    for kind in UNITS:
        if parse_times(words[:20], kind).unreadable.mean() > 0.5:
            continue
        times = parse_times(words, kind)
        column.unreadable_row = first_row(np.append(times.unreadable, False)[codes])
        column.date_order = times.date_order  # type: ignore[assignment]
        column.kind = "text" if column.unreadable_row else kind
        break
    return column
