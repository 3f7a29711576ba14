"""Telling a table's format by its first bytes, and reading Parquet."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from trajecta.errors import InputError
from trajecta.io import limits
from trajecta.io.summary import Reading
from trajecta.io.tables.cells import Grid
from trajecta.io.tables.delimited import read_delimited
from trajecta.io.tables.statistical import read_statistical
from trajecta.io.tables.typed import from_arrow
from trajecta.io.tables.workbook import read_workbook

_SAS_TRANSPORT = rb"HEADER RECORD\*{7}"
_SAS7BDAT = bytes(12) + bytes.fromhex("c2ea8160b31411cf")
_OLD_STATA = rb"[\x68-\x73][\x01\x02]\x01\x00"
_FORMATS = {
    "parquet": b"PAR1",
    "excel": b"PK\x03\x04|\xd0\xcf\x11\xe0",
    "spss": rb"\$FL[23]",
    "stata": b"<stata_dta>|" + _OLD_STATA,
    "sas": re.escape(_SAS7BDAT) + b"|" + _SAS_TRANSPORT,
}


def format_of(data: bytes) -> str:
    return next((name for name, start in _FORMATS.items() if re.match(start, data)), "text")


def read_grid(data: bytes, sheet: str | None = None, catalog: bytes | None = None) -> Grid:
    """`sheet` is for a workbook, and `catalog` has the value labels of a SAS file."""
    read = Reading(format=(name := format_of(data)))
    if sheet is not None and name != "excel":
        raise InputError("Only a workbook has sheets.", field="sheet")
    if name == "text":
        return read_delimited(data)
    try:
        if name == "parquet":
            return _parquet(data, read)
        if name == "excel":
            return read_workbook(data, read, sheet)
        of_sas = "read_xport" if re.match(_SAS_TRANSPORT, data) else "read_sas7bdat"
        reader = {"spss": "read_sav", "stata": "read_dta", "sas": of_sas}[name]
        return read_statistical(reader, data, read, catalog)
    except InputError, MemoryError, KeyboardInterrupt, SystemExit:
        raise
    # Each library has errors of its own, which may quote the data. Rust's are no Exception.
    except BaseException:
        message = f"The file begins like {name} but is damaged, encrypted or something else."
        raise InputError(message) from None


def _parquet(data: bytes, read: Reading) -> Grid:
    about = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    limits.check_shape(about.num_rows, about.num_columns)
    limits.check_bytes(
        sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    )
    schema = about.schema.to_arrow_schema()
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    read.skipped_columns = [name for name in schema.names if name not in flat]
    # As dictionaries, so that a long text repeated in every row is measured before it is spread.
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=flat).read(flat)
    # Of an index that counts evenly, pandas stores only the start and the step.
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] and index["name"] not in flat:
            numbers = index["start"] + index["step"] * np.arange(len(table))
            table = table.add_column(0, str(index["name"]), pa.array(numbers))
    table.validate(full=True)
    return from_arrow(table, read)
