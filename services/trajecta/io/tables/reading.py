"""From the bytes of a file, or from a DataFrame, to a table."""

import hashlib
from collections import Counter
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trajecta.arrays import Bools
from trajecta.errors import InputError
from trajecta.io.summary import Reading, Summary
from trajecta.io.tables.cells import (
    ABSENT,
    Grid,
    characters,
    column_threads,
    is_text,
    mask,
    without,
)
from trajecta.io.tables.compression import gunzip
from trajecta.io.tables.footer import footer_rows
from trajecta.io.tables.formats import read_grid
from trajecta.io.tables.survey import survey
from trajecta.io.tables.table import Table
from trajecta.io.tables.typed import from_frame


def read_table(
    packed: bytes, digest: str, sheet: str | None = None, catalog: bytes | None = None
) -> Table:
    data = gunzip(packed)
    if not data or data.isspace():
        raise InputError("The file is empty.")
    grid = read_grid(data, sheet, catalog)
    grid.read.compression = None if data is packed else "gzip"
    return _finish(grid, "table", digest)


def read_frame(frame: pd.DataFrame, kind: Literal["table", "series"] = "table") -> Table:
    grid = from_frame(frame, Reading(format="records"))
    digest = hashlib.sha256(repr(grid.header).encode())
    for column in grid.columns:
        digest.update(pd.util.hash_array(column.to_numpy(zero_copy_only=False)).tobytes())
    return _finish(grid, kind, digest.hexdigest())


def _finish(grid: Grid, kind: Literal["table", "series"], digest: str) -> Table:
    header = [" ".join(name.replace("\0", "").split()) for name in grid.header]
    columns = (
        column_threads(grid.columns).map(_tidied, grid.columns) if kind == "table" else grid.columns
    )
    used = [at for at, c in enumerate(columns) if header[at] or c.null_count < len(c)]
    if len(used) < 2:
        raise InputError("The table needs two columns or more, split by , ; | or tabs.")
    table = pa.table([columns[at] for at in used], _distinct_names(header, used))

    keep, filled = _data_rows(table, [header[at] for at in used])
    if grid.read.header_row is not None:  # a table that people type in
        footer = footer_rows(table, np.flatnonzero(keep), filled)
        keep[footer], grid.read.footer_rows = False, grid.rows[footer].tolist()
    if not keep.any():
        raise InputError("The table is empty: it has a header and no rows.")
    grid.read.skipped_rows = int((~keep).sum())
    table, rows = (table, grid.rows) if keep.all() else (table.filter(keep), grid.rows[keep])
    marks = grid.decimal_marks and [grid.decimal_marks[at] for at in used]
    described = survey(table, rows, grid.read.format == "text", marks)
    for column in described:
        column.labels = (grid.labels or {}).get(column.name)
    summary = Summary(kind=kind, rows=len(rows), columns=described, read=grid.read, sha256=digest)
    return Table(summary, table, rows)


def _tidied(cells: pa.Array) -> pa.Array:
    if not is_text(cells):
        return cells
    may_have_spaces = characters(cells).min(initial=127) <= ord(" ")
    return without(pc.utf8_trim_whitespace(cells) if may_have_spaces else cells, ABSENT)


def _distinct_names(header: list[str], used: list[int]) -> list[str]:
    """Neither of two equal names stays as it is, so that a spec cannot get the wrong one."""
    names = [header[at] for at in used]
    while (counts := Counter(names)).total() > len(counts) or "" in counts:
        names = [
            name if name and counts[name] == 1 else f"{name} (column {at + 1})".strip()
            for name, at in zip(names, used, strict=True)
        ]
    return names


def _data_rows(table: pa.Table, header: list[str]) -> tuple[Bools, NDArray[np.int16]]:
    """The rows that are neither blank nor the header again, and how many cells each row has."""
    filled = np.zeros(len(table), np.int16)
    repeats = np.ones(len(table), bool)
    for name, cells in zip(header, table.columns, strict=True):
        filled += mask(cells.is_valid()) if cells.null_count else 1
        if name and repeats.any():
            repeats &= mask(pc.equal(cells, name)) if is_text(cells) else False
    return (filled > 0) & ~repeats, filled
