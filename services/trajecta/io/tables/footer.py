"""Totals and notes below a table. A last patient may be called Max, or have the initials SD."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trajecta.arrays import Floats, Ints
from trajecta.io.tables.numbers import decimal_marks, parse_numbers

MOST_ROWS = 100
_TOTAL = re.compile(
    r"(grand )?(totals?|overall|mean|average|median)( ?[(±].*|:)?|(sum|sd|min|max|count):"
)
_ID = re.compile(r"\w[\w.-]*")
# These may be a patient too, so their figures must show that they are not.
_STATISTICS: dict[str, Callable[[Floats], float]] = {
    "sum": np.sum,
    "sd": lambda values: float(np.std(values, ddof=1)),
    "min": np.min,
    "max": np.max,
    "count": len,
}


def footer_rows(table: pa.Table, candidates: Ints, filled: NDArray[np.int16]) -> list[int]:
    """`candidates` are the rows that are not blank, and `filled` counts each row's cells."""
    tail: list[tuple[int, str]] = []
    for at in candidates[::-1][:MOST_ROWS].tolist():
        column, first = next((c, str(c[at])) for c in table.columns if c[at].is_valid)
        word = first.casefold()
        # A last patient with an id and nothing else is no note.
        is_note = filled[at] == 1 and not _ID.fullmatch(first)
        is_statistic = word in _STATISTICS and pc.sum(pc.equal(column, first)).as_py() == 1
        if not (is_note or is_statistic or _TOTAL.fullmatch(word)):
            break
        tail.insert(0, (at, word))
    for place, (at, word) in enumerate(tail):
        above = candidates[: len(candidates) - len(tail) + place]
        if word not in _STATISTICS or _sums_up(table, above, at, _STATISTICS[word]):
            return [row for row, _ in tail[place:]]
    return []


def _sums_up(table: pa.Table, above: Ints, row: int, statistic: Callable[[Floats], float]) -> bool:
    """Whether the row's numbers are this statistic of those above, but for rounding."""
    agree = []
    for column in table.columns:
        cells = column.combine_chunks()
        decimal = "," if decimal_marks(cells) == {","} else "."
        values = parse_numbers(cells, decimal).values
        known = values[above][~np.isnan(values[above])]
        if not np.isnan(values[row]) and len(known) > 1:
            decimals = len(re.sub(r"^[^.,]*[.,]?", "", str(cells[row])))
            rounding = max(0.5 * 10.0**-decimals, 1e-9 * abs(values[row]))
            agree.append(abs(statistic(known) - values[row]) <= rounding)
    return len(agree) > 0 and all(agree)
