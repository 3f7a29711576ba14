"""Tables on their way out to users."""

import io
import zipfile
from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trajecta.io.tables.cells import is_text

_FORMULA_STARTS = pa.array([bytes([byte]) for byte in b"=+-@\t\r"])
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def to_csv(frame: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(["object", "category"], "str"), "str"))
    table = pa.Table.from_pandas(frame, preserve_index=False)
    table = pa.table(
        [_defused(cells) if is_text(cells) else cells for cells in table.columns],
        _defused(pa.array(table.column_names, pa.string())).to_pylist(),
    )
    try:
        return _written(table, "none")
    except pa.ArrowInvalid:  # a cell has a comma, a quote or a line break: all text is quoted
        return _written(table, "needed")


def to_json(table: pd.DataFrame) -> bytes:
    return table.to_json(orient="records", double_precision=15, force_ascii=False).encode()


def _written(table: pa.Table, quotes: str) -> bytes:
    file = io.BytesIO()
    options = pyarrow.csv.WriteOptions(quoting_style=quotes, quoting_header=quotes)
    pyarrow.csv.write_csv(table, file, options)
    return file.getvalue()


def _defused(cells: pa.Array) -> pa.Array:
    risky = pc.is_in(pc.binary_slice(cells.cast(pa.large_binary()), 0, 1), _FORMULA_STARTS)
    if not pc.any(risky).as_py():
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def to_zip(texts: Mapping[str, str]) -> bytes:
    """A file for each."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
    return file.getvalue()
