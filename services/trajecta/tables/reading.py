"""From a file or a DataFrame to a dataset."""

import dataclasses
import hashlib
import io
import re
from collections import Counter
from pathlib import Path
from typing import IO, Any, Literal, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.control import Control
from trajecta.errors import InputError
from trajecta.scans.archive import Archive, is_zip_of_files
from trajecta.scans.dataset import read_scans
from trajecta.tables import limits
from trajecta.tables.cells import ABSENT, Grid, is_text, mask, without
from trajecta.tables.compression import gunzip
from trajecta.tables.dataset import Dataset
from trajecta.tables.formats import read_grid
from trajecta.tables.summary import Reading, Summary
from trajecta.tables.survey import survey
from trajecta.tables.typed import from_frame

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average|median|sd|min|max|count):?", re.IGNORECASE)
_ID = re.compile(r"\w[\w.-]*")


def read_path(path: Path) -> Dataset:
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    with path.open("rb") as file:
        return dataclasses.replace(read_file(file), open_archive=lambda: path.open("rb"))


def read_bytes(data: bytes) -> Dataset:
    return read_file(io.BytesIO(data))


def read_file(file: IO[bytes], sheet: str | None = None) -> Dataset:
    """The format is told by the content, whatever the file is called.

    Of a workbook, the largest sheet is read unless `sheet` names one.
    """
    if not (is_scans := is_zip_of_files(file)):
        limits.check_bytes(file.seek(0, io.SEEK_END))
    file.seek(0)
    digest = hashlib.file_digest(cast(Any, file), "sha256").hexdigest()
    if is_scans:
        return read_scans(Archive(file), lambda table: _read_table(table, digest))
    file.seek(0)
    return _read_table(file.read(), digest, sheet)


def _read_table(packed: bytes, digest: str, sheet: str | None = None) -> Dataset:
    data = gunzip(packed)
    if not data or data.isspace():
        raise InputError("The file is empty.")
    grid = read_grid(data, sheet)
    grid.read.compression = None if data is packed else "gzip"
    return _finish(grid, "table", digest)


def read_frame(frame: pd.DataFrame, kind: Literal["table", "series"] = "table") -> Dataset:
    grid = from_frame(frame, Reading(format="records"))
    digest = hashlib.sha256(repr(grid.header).encode())
    for column in grid.columns:
        digest.update(pd.util.hash_array(column.to_numpy(zero_copy_only=False)).tobytes())
    return _finish(grid, kind, digest.hexdigest())


def _finish(grid: Grid, kind: Literal["table", "series"], digest: str) -> Dataset:
    header = [" ".join(name.replace("\0", "").split()) for name in grid.header]
    columns = Control().map(_tidied, grid.columns) if kind == "table" else grid.columns
    used = [at for at, c in enumerate(columns) if header[at] or c.null_count < len(c)]
    if len(used) < 2:
        raise InputError("The table needs two columns or more, split by , ; | or tabs.")
    table = pa.table([columns[at] for at in used], _distinct_names(header, used))

    keep = _data_rows(table, [header[at] for at in used], notes=grid.read.header_row is not None)
    if not keep.any():
        raise InputError("The table is empty: it has a header and no rows.")
    grid.read.skipped_rows = int((~keep).sum())
    table, rows = (table, grid.rows) if keep.all() else (table.filter(keep), grid.rows[keep])
    described = survey(table, rows, typed_by_hand=grid.read.format == "text")
    for column in described:
        column.labels = (grid.labels or {}).get(column.name)
    summary = Summary(kind=kind, rows=len(rows), columns=described, read=grid.read, sha256=digest)
    return Dataset(summary, table, rows)


def _tidied(cells: pa.Array) -> pa.Array:
    return without(pc.utf8_trim_whitespace(cells), ABSENT) if is_text(cells) else cells


def _distinct_names(header: list[str], used: list[int]) -> list[str]:
    """Neither of two equal names stays as it is, so that a spec cannot get the wrong one."""
    names = [header[at] for at in used]
    while (counts := Counter(names)).total() > len(counts) or "" in counts:
        names = [
            name if name and counts[name] == 1 else f"{name} (column {at + 1})".strip()
            for name, at in zip(names, used, strict=True)
        ]
    return names


def _data_rows(table: pa.Table, header: list[str], notes: bool) -> np.ndarray:
    """Leave out blank rows, the header again, and totals and notes below the table."""
    filled = np.zeros(len(table), np.int32)
    repeats = np.ones(len(table), bool)
    for name, cells in zip(header, table.columns, strict=True):
        filled += mask(cells.is_valid())
        if name and repeats.any():
            repeats &= mask(pc.equal(cells, name)) if is_text(cells) else False
    keep = (filled > 0) & ~repeats
    for at in np.flatnonzero(keep)[::-1][: 100 * notes]:
        first = str(next(cell for column in table.columns if (cell := column[at]).is_valid))
        # A last patient with an id and nothing else is no note.
        if not (_TOTAL.fullmatch(first) or (filled[at] == 1 and not _ID.fullmatch(first))):
            break
        keep[at] = False
    return keep
