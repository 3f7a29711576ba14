"""Roughly how much memory reading a file will take, told without reading it."""

import contextlib
import io
import zipfile
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from trajecta.io.tables.compression import GZIP
from trajecta.io.tables.delimited import SAMPLE_ROWS, SEPARATORS
from trajecta.io.tables.formats import format_of

# For each byte of the file, or of what it unpacks to.
BY_TEXT, BY_WORKBOOK, BY_SCAN, BY_OTHER = 8, 8, 3, 20
BY_PARQUET_CELL, BY_ROW, BY_COLUMN = 60, 100, 100_000
LONGEST_LIST = 2**21


def is_plain_text(file: IO[bytes]) -> bool:
    """Only then is the cost bound to the size, since every other format can be packed."""
    file.seek(0)
    start = file.read(64)
    return format_of(start) == "text" and not start.startswith(GZIP)


def reading_memory(file: IO[bytes]) -> int:
    size = file.seek(0, io.SEEK_END)
    if is_plain_text(file):
        return BY_TEXT * size + _of_shape(file, size)
    file.seek(0)
    start = file.read(64)
    # Each format lists its contents at its end. No more is read, since that list may be huge too.
    file.seek(max(size - LONGEST_LIST, 0))
    end = file.read()
    with contextlib.suppress(
        zipfile.BadZipFile, NotImplementedError, pa.ArrowException, OSError, ValueError
    ):
        if start.startswith(GZIP):
            return BY_TEXT * max(int.from_bytes(end[-4:], "little"), 2 * size)
        if start.startswith(b"PK"):
            return _of_zip(zipfile.ZipFile(io.BytesIO(end)))
        if format_of(start) == "parquet":
            about = pyarrow.parquet.read_metadata(pa.BufferReader(end))
            return int(2 * size + BY_PARQUET_CELL * about.num_rows * about.num_columns)
    return BY_OTHER * size


def _of_shape(file: IO[bytes], size: int) -> int:
    """Many short rows or many columns cost more than their bytes. The first lines show them."""
    file.seek(0)
    lines = (start := file.read(2**20)).splitlines()
    columns = max(
        (line.count(each) for line in lines[:SAMPLE_ROWS] for each in SEPARATORS.encode()),
        default=0,
    )
    return BY_ROW * len(lines) * size // max(len(start), 1) + BY_COLUMN * columns


def _of_zip(archive: zipfile.ZipFile) -> int:
    sizes = {member.filename.lower(): member.file_size for member in archive.infolist()}
    if any(name.startswith("xl/workbook.") for name in sizes):
        return BY_WORKBOOK * sum(sizes.values())
    # Of an image, only the header is read.
    return BY_SCAN * sum(
        size for name, size in sizes.items() if not name.endswith((".nii", ".nii.gz"))
    )
