"""Tables whose columns already have types. Numbers stay numbers; the rest becomes text."""

import contextlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.io import limits
from trajecta.io.summary import Reading
from trajecta.io.tables.cells import Grid, is_text

EXACT_UP_TO = 2**53  # larger floats have lost digits


def from_frame(frame: pd.DataFrame, read: Reading) -> Grid:
    limits.check_shape(*frame.shape)
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    columns = []
    for _, values in frame.items():
        try:
            columns.append(pa.array(values, from_pandas=True))
        except pa.ArrowException, OverflowError, TypeError:  # numbers and text in one column
            columns.append(pa.array(values.map(cell_text, na_action="ignore"), from_pandas=True))
    return from_arrow(pa.table(columns, [str(name) for name in frame.columns]), read)


def from_arrow(table: pa.Table, read: Reading) -> Grid:
    header, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_nested(column.type):
            read.skipped_columns.append(name)
        else:
            header.append(name)
            columns.append(_plain(column.combine_chunks()))
    return Grid(header, columns, np.arange(len(table)) + 1, read)


def cell_text(value: object) -> str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= EXACT_UP_TO
    return f"{value:.0f}" if is_whole else str(value)


def clock_text(seconds: float) -> str:
    """Such as 36:30:00."""
    minutes, rest = divmod(round(abs(seconds), 3), 60)
    fraction = f"{rest:06.3f}".removesuffix(".000")
    return f"{'-' if seconds < 0 else ''}{minutes // 60:.0f}:{minutes % 60:02.0f}:{fraction}"


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        if is_text(cells.dictionary):
            limits.check_bytes(
                pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
            )
        cells = cells.dictionary_decode()
    if pa.types.is_integer(cells.type):
        return cells
    if pa.types.is_duration(cells.type):
        cells = pa.array(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D"))
    if pa.types.is_decimal(cells.type):
        if cells.type.precision - cells.type.scale > 15:  # perhaps ids, which floats would merge
            return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0*$", "")
        cells = cells.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float64())
        return pc.if_else(pc.is_nan(cells), None, cells)
    if cells.type == pa.binary(16):
        cells = pa.ExtensionArray.from_storage(pa.uuid(), cells)
    if not isinstance(cells, pa.ExtensionArray):
        with contextlib.suppress(pa.ArrowException):
            return cells.cast(pa.string())
    # UUIDs, periods, and bytes that are no text.
    values = cells.to_pandas() if "pandas" in str(cells.type) else pd.Series(cells.to_pylist())
    written = values.map(lambda v: v.hex() if isinstance(v, bytes) else str(v), na_action="ignore")
    return pa.array(written, pa.string(), from_pandas=True)
