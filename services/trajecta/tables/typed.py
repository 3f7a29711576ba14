"""Tables whose columns already have types. Numbers stay numbers; the rest becomes text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.errors import InputError
from trajecta.tables import limits
from trajecta.tables.cells import Grid, is_text
from trajecta.tables.summary import Reading


def from_frame(frame: pd.DataFrame, read: Reading) -> Grid:
    limits.check_shape(*frame.shape)
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    columns = []
    for _, values in frame.items():
        try:
            columns.append(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # numbers and text in one column
            columns.append(pa.array(values.map(cell_text, na_action="ignore"), from_pandas=True))
    return from_arrow(pa.table(columns, [str(name) for name in frame.columns]), read)


def from_arrow(table: pa.Table, read: Reading) -> Grid:
    columns = [
        _plain(name, column.combine_chunks())
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return Grid(table.column_names, columns, np.arange(len(table)) + 1, read)


def cell_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _plain(name: str, cells: pa.Array) -> pa.Array:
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
    if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.float64())
        return pc.if_else(pc.is_nan(cells), None, cells)
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        raise InputError(f"Column {name!r} holds neither numbers, dates nor text.") from None
