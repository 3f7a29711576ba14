"""From a file or a DataFrame to a dataset."""

import dataclasses
import hashlib
import io
from collections import Counter
from pathlib import Path
from typing import IO, Any, Literal, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.arrays import Bools, Ints
from trajecta.control import Control
from trajecta.errors import InputError
from trajecta.scans.archive import Archive, is_zip_of_files
from trajecta.scans.dataset import read_scans
from trajecta.tables import limits
from trajecta.tables.cells import ABSENT, Grid, is_text, mask, without
from trajecta.tables.compression import gunzip
from trajecta.tables.dataset import Dataset
from trajecta.tables.footer import footer_rows
from trajecta.tables.formats import read_grid
from trajecta.tables.summary import Reading, Summary
from trajecta.tables.survey import survey
from trajecta.tables.typed import from_frame


def read_path(path: Path, sheet: str | None = None) -> Dataset:
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    with path.open("rb") as file:
        return dataclasses.replace(read_file(file, sheet), open_archive=lambda: path.open("rb"))


def read_bytes(data: bytes) -> Dataset:
    return read_file(io.BytesIO(data))


def read_file(file: IO[bytes], sheet: str | None = None) -> Dataset:
    """The format is told by the content, whatever the file is called.

    A workbook with several sheets of data needs `sheet`. A zip holds scans, or a SAS file and the
    catalog of its value labels.
    """
    if not (is_scans := is_zip_of_files(file)):
        limits.check_bytes(file.seek(0, io.SEEK_END))
    file.seek(0)
    digest = hashlib.file_digest(cast(Any, file), "sha256").hexdigest()
    if is_scans:
        archive = Archive(file)
        if any(path.suffix.lower() == ".sas7bcat" for path in archive.members):
            table, catalog = (
                _only(archive, *kind) for kind in ([".sas7bdat", ".xpt"], [".sas7bcat"])
            )
            return _read_table(table, digest, sheet, catalog)
        return read_scans(archive, lambda table: _read_table(table, digest))
    file.seek(0)
    return _read_table(file.read(), digest, sheet)


def _only(archive: Archive, *suffixes: str) -> bytes:
    shown = (path for path in archive.members if not path.name.startswith("."))
    if len(paths := [path for path in shown if path.suffix.lower() in suffixes]) != 1:
        raise InputError("A zip of SAS files needs one .sas7bdat or .xpt, and one .sas7bcat.")
    return archive.read(paths[0])


def _read_table(
    packed: bytes, digest: str, sheet: str | None = None, catalog: bytes | None = None
) -> Dataset:
    data = gunzip(packed)
    if not data or data.isspace():
        raise InputError("The file is empty.")
    grid = read_grid(data, sheet, catalog)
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


def _data_rows(table: pa.Table, header: list[str]) -> tuple[Bools, Ints]:
    """The rows that are neither blank nor the header again, and how many cells each row has."""
    filled = np.zeros(len(table), np.int64)
    repeats = np.ones(len(table), bool)
    for name, cells in zip(header, table.columns, strict=True):
        filled += mask(cells.is_valid())
        if name and repeats.any():
            repeats &= mask(pc.equal(cells, name)) if is_text(cells) else False
    return (filled > 0) & ~repeats, filled
