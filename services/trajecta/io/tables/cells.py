"""Cells as written, and the spellings of "no value"."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trajecta.arrays import Bools, Ints
from trajecta.control import Control
from trajecta.io.summary import Reading

_ABSENT = ("", "NA", "N/A", "n.a.", "NaN", "null", "<NA>", "NaT", "#N/A", "#NULL!", ".", "\\N")
_ABSENT_NUMBER = ("none", "nil", "missing", "unknown", "n.d.", "-", "--", "---", "–", "—", "?")


def _in_any_case(words: Iterable[str]) -> pa.Array:
    return pa.array({case for w in words for case in (w, w.lower(), w.upper(), w.title())})


ABSENT = _in_any_case(_ABSENT)
# "None" or "-" can be a real category, so these count only among numbers and times.
ABSENT_NUMBER = _in_any_case(_ABSENT_NUMBER)


def column_threads(columns: list[pa.Array]) -> Control:
    """For work on each column of a table. In a small one, threads cost more than they give."""
    return Control() if sum(map(len, columns)) > 100_000 else Control(1)


class Grid(NamedTuple):
    """A table before it is looked at. `rows` numbers its rows as the user sees them."""

    header: list[str]
    columns: list[pa.Array]
    rows: Ints
    read: Reading
    labels: dict[str, dict[str, str]] | None = None
    decimal_marks: list[set[str]] | None = None  # for each column, if not all its cells show them


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def characters(cells: pa.Array) -> NDArray[np.int8]:
    """The bytes of all texts, negative beyond ASCII. They show quickly what no cell can hold."""
    return np.frombuffer(cells.buffers()[2] or b"", np.int8)


def without(cells: pa.Array, words: pa.Array) -> pa.Array:
    if not (found := pc.is_in(cells, words)).true_count:
        return cells
    cells = pa.concat_arrays([cells]) if cells.offset else cells
    kept = pc.and_not(cells.is_valid(), found).buffers()[1]
    return pa.Array.from_buffers(cells.type, len(cells), [kept, *cells.buffers()[1:]])  # no copy


def mask(flags: pa.Array) -> Bools:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))


def as_text(cells: pa.Array) -> pa.Array:
    """Whole numbers lose their ".0", as in the id 7 of a file that has only floats."""
    if pa.types.is_floating(cells.type) and not pc.not_equal(pc.floor(cells), cells).true_count:
        exact = not pc.greater(pc.abs(cells), 2.0**53).true_count
        cells = cells.cast(pa.int64()) if exact else cells
    return cells if is_text(cells) else cells.cast(pa.string())


def encode(cells: pa.Array) -> tuple[Ints, pa.Array]:
    """The distinct values, and each cell's place among them (-1 if it is empty)."""
    encoded = cells.dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy().astype(np.int64), encoded.dictionary
