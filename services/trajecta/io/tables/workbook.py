"""Excel workbooks: which sheet, and its typed cells as text that reads back the same."""

import datetime
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum
lazy import openpyxl

from trajecta.errors import InputError, TooLargeError, some, suggest
from trajecta.io import limits
from trajecta.io.summary import Reading, match
from trajecta.io.tables.cells import Grid
from trajecta.io.tables.delimited import SAMPLE_ROWS, from_rows
from trajecta.io.tables.numbers import decimal_marks
from trajecta.io.tables.typed import cell_text, clock_text

_FILLED_CELL = re.compile(rb"""r=["']([A-Za-z]{1,7})(\d{1,12})["'][^<>/]*>""")
_PERCENTAGE = re.compile(r"[<>=≤≥\s]*[-+]?[\d.,]+\s*%\s*")
_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')
FEWEST_DATA_ROWS = 3


def read_workbook(data: bytes, read: Reading, wanted: str | None) -> Grid:
    if data.startswith(b"PK"):
        _check_size(zipfile.ZipFile(io.BytesIO(data)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheet = _choose_sheet(book, wanted)
    read.sheet, read.sheets = sheet.name, book.sheet_names
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    rows = [list(map(_text, row)) for row in cells]
    limits.check_bytes(sum(sum(map(len, row)) for row in rows))
    grid = from_rows(rows, read)
    body, first_row = cells[read.header_row :], (read.header_row or 0) + 1
    percentages = _percent_cells(data, sheet.name, first_row)

    # A typed number has no decimal mark, so only the text cells of its column can show one.
    marks = []
    for at in range(len(grid.columns)):
        column = [row[at] for row in body]
        words = [cell.strip() for cell in column if isinstance(cell, str) and cell]
        marks.append(decimal_marks(pa.array(words, pa.string())) if words else set())
        in_words = any(_PERCENTAGE.fullmatch(word) for word in words if "%" in word)
        typed = {row for row, cell in enumerate(column) if _is_number(cell)}
        if in_words and typed and not data.startswith(b"PK"):
            raise InputError(
                f"Column {grid.header[at]!r} has percentages as text beside numbers. Save the "
                "sheet as .xlsx or CSV, which show whether 0.45 is 45%."
            )
        # A cell that shows 45% holds 0.45. That is 45 where others of its column are written so.
        shown = typed & percentages[at]
        if in_words or any(abs(column[row]) > 1 for row in typed - shown):
            for row in shown:
                column[row] = float(f"{100 * column[row]:.15g}")
        if typed and (shown or marks[at] == {","}):
            mark = "," if marks[at] == {","} else "."
            written = [_text(c).replace(".", mark) if _is_number(c) else _text(c) for c in column]
            grid.columns[at] = pa.array(written, pa.string())
    return grid._replace(decimal_marks=marks)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The one that is named, or else the only visible one that holds data."""
    if wanted is not None:
        if (name := match(wanted, book.sheet_names)) is None:
            hint = suggest(wanted, book.sheet_names)
            raise InputError(f"There is no such sheet. {hint}", field="sheet")
        return book.get_sheet_by_name(name, load_merged_cells=False)
    shown = {each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible}
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    candidates = [sheet for sheet in filled if _holds_data(sheet)] or filled
    if len(visible := [sheet for sheet in candidates if sheet.name in shown]) == 1:
        return visible[0]
    names = some(
        (s.name + (" (hidden)" if s.name not in shown else "") for s in candidates), most=20
    )
    raise InputError(
        f"Name the sheet to read: {names}.", field="sheet", choices=[s.name for s in candidates]
    )


def _holds_data(sheet: CalamineSheet) -> bool:
    """Notes and lists of variables have few rows with a number beside something else."""

    def is_data(row: Sequence[Any]) -> bool:
        words = [word for word in map(_text, row) if word]
        return len(words) > 1 and any(re.fullmatch(r"[^A-Za-z]*\d[^A-Za-z]*", w) for w in words)

    return sum(map(is_data, sheet.to_python(nrows=SAMPLE_ROWS))) >= FEWEST_DATA_ROWS


def _percent_cells(data: bytes, sheet: str, first_row: int) -> dict[int, set[int]]:
    """By column, the rows from `first_row` on that are formatted as percentages."""
    found: dict[int, set[int]] = defaultdict(set)
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    if not (archive and "xl/styles.xml" in archive.namelist()):
        return found
    if _PERCENT_STYLE.search(archive.read("xl/styles.xml")):
        page = openpyxl.load_workbook(io.BytesIO(data), read_only=True)[sheet]
        page.reset_dimensions()
        for row, cells in enumerate(page.iter_rows(min_row=first_row)):
            for at, cell in enumerate(cells):
                # A % in quotation marks or after a backslash is only printed.
                if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format or ""):
                    found[at].add(row)
    return found


def _check_size(archive: zipfile.ZipFile) -> None:
    """The reader fills the whole rectangle that the cells span, so measure that first."""
    archive.getinfo("xl/workbook.xml")
    limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        rows, columns = set(), set()
        for cell in _FILLED_CELL.finditer(archive.read(name)):
            columns.add(cell[1].upper())
            rows.add(cell[2])
        height = max(map(int, rows), default=0)
        width = max(map(_column_number, columns), default=0)
        limits.check_shape(height, width, limits.MAX_SHEET_CELLS)
        if height * width - len(rows) * len(columns) > limits.MAX_EMPTY:
            last = max(columns, key=_column_number).decode()
            raise TooLargeError(
                f"A sheet reaches down to row {height:,} and across to column {last}, and most of "
                "that is empty. Delete the cells that lie far from the table."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _is_number(cell: object) -> bool:
    return type(cell) in (int, float)


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):  # how Excel keeps 36:30
        return clock_text(value.total_seconds())
    return cell_text(value)
