"""The largest table that is read. Each limit is checked before the work that it bounds."""

from trajecta.errors import TooLargeError

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 300_000_000
MAX_SHEET_CELLS = 30_000_000  # every cell of a spreadsheet becomes a Python object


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
