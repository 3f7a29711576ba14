"""CSV and its relatives, and finding the header in any grid of text."""

import codecs
import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from trajecta.errors import InputError, TooLargeError
from trajecta.io import limits
from trajecta.io.summary import Reading
from trajecta.io.tables.cells import Grid

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # strictest first: nearly any bytes are valid cp1252
SEPARATORS = "\t;|,"  # a comma comes last, since it can also be a decimal mark
SAMPLE_ROWS, SAMPLE_BYTES = 200, 4_000_000


def decode(data: bytes) -> tuple[bytes, str]:
    """The text as UTF-8, and the encoding that it had."""
    valid = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=10)
    found = min(valid, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if found is None or b"\0" in (
        text := data if found.encoding == "utf_8" else str(found).encode()
    ):
        raise InputError("The file is neither text nor a table in a known format.")
    return text.removeprefix(codecs.BOM_UTF8), found.encoding


def read_delimited(data: bytes) -> Grid:
    text, encoding = decode(data)
    head = text[:SAMPLE_BYTES].decode(errors="ignore")  # it may end within a character
    samples = {separator: _sample(head, separator) for separator in SEPARATORS}
    separator = max(samples, key=lambda candidate: _regularity(samples[candidate]))
    read = Reading(format="text", encoding=encoding, separator=separator)
    if not (sample := samples[separator]):
        raise InputError("The file cannot be split into cells. Is a quotation mark unclosed?")
    above = find_header(sample)
    header = sample[above]
    _check_size(text, above, len(header))
    try:
        lines = io.StringIO(head, newline="")
        list(itertools.islice(_split(lines, separator), above + 1))
        columns = _columns(text, len(head[: lines.tell()].encode()), separator, len(header))
    except pa.ArrowInvalid:
        # Rows of unequal width and stray quotes take the slower way, which can name the row.
        return from_rows(_all_rows(text.decode(), separator), read)
    read.header_row = above + 1
    return Grid(header, columns, np.arange(above + 2, above + 2 + len(columns[0])), read)


def _columns(text: bytes, start: int, separator: str, width: int) -> list[pa.Array]:
    if (has_quotes := b'"' in text) and _has_odd_quotes(text):
        raise pa.ArrowInvalid
    names = [str(position) for position in range(width)]
    columns: list[pa.Array] = pyarrow.csv.read_csv(
        pa.py_buffer(text)[start:],
        pyarrow.csv.ReadOptions(column_names=names, block_size=2**22),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    ).columns
    return [columns.pop(0).combine_chunks() for _ in names]  # each is let go once it is copied


def from_rows(rows: Sequence[Sequence[str]], read: Reading) -> Grid:
    above = find_header(rows[:SAMPLE_ROWS])
    header, body = list(rows[above]), rows[above + 1 :]
    limits.check_shape(len(body), width := len(header))
    for number, row in enumerate(body, start=above + 2):
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"Row {number} has more cells than the header's {width}. "
                "Is there a separator inside a value that has no quotation marks?"
            )
    read.header_row = above + 1
    read.short_rows = sum(1 < len(row) < width for row in body)
    columns = [
        pa.array([row[at] if at < len(row) else "" for row in body], pa.string())
        for at in range(width)
    ]
    return Grid(header, columns, np.arange(len(body)) + above + 2, read)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is as full as the fuller rows of data; titles above it are shorter."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not (counts := sorted(count for count in filled if count)):
        raise InputError("The file is empty.")
    usual = counts[len(counts) * 3 // 4]
    # R and pandas leave the first cell of the header blank, above their row numbers.
    return next(
        at
        for at, (row, count) in enumerate(zip(rows, filled, strict=True))
        if count and count + (count > 1 and not row[0].strip() and len(row) == usual) >= usual
    )


def _check_size(text: bytes, above: int, width: int) -> None:
    rows = limits.count_lines(limits.blocks_of(io.BytesIO(text))) - above - 1
    limits.check_shape(rows, width)
    if rows * width > limits.MAX_EMPTY + 4 * len(text):
        raise TooLargeError(
            f"Nearly all of the {rows:,} rows are empty, or end long before the header's "
            f"{width:,} cells. Delete the empty rows and columns."
        )


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterable[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sample(head: str, separator: str) -> list[list[str]]:
    try:
        return list(itertools.islice(_split(io.StringIO(head, newline=""), separator), SAMPLE_ROWS))
    except csv.Error:
        return []


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows the separator splits, and how many of them to the same width.

    A decimal comma splits every row too, but not the header, which settles it.
    """
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return sum(widths.values()), max(widths.values(), default=0)


def _has_odd_quotes(text: bytes) -> bool:
    """An unclosed quote would swallow the later rows; one after a space would stay in its cell."""
    quoted = text[: text.rfind(b'"') + 1]  # often only the header
    if np.count_nonzero(np.frombuffer(quoted, np.uint8) == ord('"')) % 2 == 1:
        return True
    return b' "' in quoted and any(f'{each} "'.encode() in quoted for each in SEPARATORS)


def _all_rows(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(_split(io.StringIO(text, newline=""), separator, strict=True))
    except csv.Error:
        raise InputError(f"Row {len(rows) + 1} has an unclosed quotation mark.") from None
    return rows
