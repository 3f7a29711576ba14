"""Parquet, Excel, SPSS, Stata and SAS, each read by its library."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable
from functools import partial

import pyarrow.parquet
from python_calamine import CalamineWorkbook

from trajecta.errors import InputError, suggest
from trajecta.tables import limits
from trajecta.tables.cells import Grid
from trajecta.tables.delimited import from_rows, read_delimited
from trajecta.tables.summary import Reading
from trajecta.tables.typed import cell_text, from_arrow, from_frame

_SAS7BDAT = bytes(12) + bytes.fromhex("c2ea8160b31411cf")
_OLD_STATA = rb"[\x68-\x73][\x01\x02]\x01\x00"
_FILLED_CELL = re.compile(rb"""r=["']([A-Za-z]{1,7})(\d{1,12})["'][^<>/]*>""")


def read_grid(data: bytes, sheet: str | None) -> Grid:
    readers: list[tuple[bytes, str, Callable[[bytes, Reading], Grid]]] = [
        (b"PAR1", "parquet", _parquet),
        (b"PK\x03\x04|\xd0\xcf\x11\xe0", "excel", partial(_excel, wanted=sheet)),
        (rb"\$FL[23]", "spss", partial(_statistical, "read_sav")),
        (b"<stata_dta>|" + _OLD_STATA, "stata", partial(_statistical, "read_dta")),
        (re.escape(_SAS7BDAT), "sas", partial(_statistical, "read_sas7bdat")),
        (rb"HEADER RECORD\*{7}", "sas", partial(_statistical, "read_xport")),
    ]
    for signature, name, read in readers:
        if re.match(signature, data):
            try:
                return read(data, Reading(format=name))
            except (InputError, MemoryError):
                raise
            except Exception:  # each library has errors of its own, which may quote the data
                message = (
                    f"The file begins like {name} but is damaged, encrypted or something else."
                )
                raise InputError(message) from None
    return read_delimited(data)


def _parquet(data: bytes, read: Reading) -> Grid:
    about = pyarrow.parquet.read_metadata(pyarrow.BufferReader(data))
    limits.check_shape(about.num_rows, about.num_columns)
    limits.check_bytes(
        sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    )
    # As dictionaries, so that a long text repeated in every row is measured before it is spread.
    file = pyarrow.parquet.ParquetFile(
        pyarrow.BufferReader(data), read_dictionary=about.schema.names
    )
    return from_arrow(file.read(), read)


def _statistical(reader: str, data: bytes, read: Reading) -> Grid:
    import pyreadstat  # slow to import, and seldom needed

    _, about = getattr(pyreadstat, reader)(io.BytesIO(data), metadataonly=True)
    limits.check_shape(about.number_rows or 0, about.number_columns)
    frame, about = getattr(pyreadstat, reader)(io.BytesIO(data))
    labels = {
        name: {cell_text(code): label.strip() for code, label in by_code.items()}
        for name, by_code in about.variable_value_labels.items()
    }
    return from_frame(frame, read)._replace(labels=labels)


def _excel(data: bytes, read: Reading, wanted: str | None) -> Grid:
    if data.startswith(b"PK"):
        _check_workbook(zipfile.ZipFile(io.BytesIO(data)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if wanted is not None and wanted not in book.sheet_names:
        raise InputError(
            f"There is no such sheet. {suggest(wanted, book.sheet_names)}", field="sheet"
        )
    names = [wanted] if wanted else book.sheet_names
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheet = max(sheets, key=lambda each: each.height * each.width)
    read.sheet, read.sheets = sheet.name, book.sheet_names
    rows = [list(map(_sheet_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    limits.check_bytes(sum(sum(map(len, row)) for row in rows))
    return from_rows(rows, read)


def _check_workbook(archive: zipfile.ZipFile) -> None:
    """The reader fills the whole rectangle that the cells span, so measure that first."""
    archive.getinfo("xl/workbook.xml")
    limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        height, columns = 0, set()
        for cell in _FILLED_CELL.finditer(archive.read(name)):
            height = max(height, int(cell[2]))
            columns.add(cell[1])
        width = max(map(_column_number, columns), default=0)
        limits.check_shape(height, width, limits.MAX_SHEET_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _sheet_text(value: object) -> str:
    if isinstance(value, datetime.timedelta):  # how Excel keeps 36:30
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell_text(value)
