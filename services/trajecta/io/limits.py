"""The largest table that is read. Each limit is checked before the work that it bounds."""

import io
from collections.abc import Iterable, Iterator

import numpy as np

from trajecta.errors import TooLargeError

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 300_000_000
MAX_SHEET_CELLS = 30_000_000  # every cell of a spreadsheet becomes a Python object
MAX_EMPTY = 2_000_000  # rows, or cells that a file does not spell out. Both take memory
_NO_CONTENT = b'\0\r\n\t,;|" '


def check_bytes(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLargeError(f"The file unpacks to more than {MAX_UNPACKED_BYTES:,} bytes.")


def check_shape(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, most_cells, "cells"),
    ):
        if count > limit:
            raise TooLargeError(f"The table has {count:,} {what}; the limit is {limit:,}.")


def count_lines(blocks: Iterable[bytes]) -> int:
    """Refuses as soon as the blocks so far are past a limit."""
    size = lines = content = 0
    for block in blocks:
        check_bytes(size := size + len(block))
        codes = np.frombuffer(block, np.uint8)
        lines += int(np.count_nonzero(codes == ord("\n" if b"\n" in block else "\r")))
        if lines > MAX_ROWS + MAX_EMPTY:
            raise TooLargeError(f"The table has more than {MAX_ROWS:,} rows.")
        # Counting takes time, so a block that ends in data is taken to be all data.
        is_data = block[-1000:].translate(None, _NO_CONTENT)
        content += len(block if is_data else block.translate(None, _NO_CONTENT))
        if lines - content > MAX_EMPTY:
            raise TooLargeError(f"The table has over {MAX_EMPTY:,} empty rows. Delete them.")
    return lines


def blocks_of(file: io.BufferedIOBase) -> Iterator[bytes]:
    return iter(lambda: file.read(2**18), b"")
