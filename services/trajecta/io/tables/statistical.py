"""SPSS, Stata and SAS files, through pyreadstat."""

import datetime
import io
from typing import Any

import pandas as pd
lazy import pyreadstat

from trajecta.io import limits
from trajecta.io.summary import Reading
from trajecta.io.tables.cells import Grid
from trajecta.io.tables.delimited import decode
from trajecta.io.tables.typed import cell_text, clock_text, from_frame


def read_statistical(reader: str, data: bytes, read: Reading, catalog: bytes | None) -> Grid:
    """`reader` is pyreadstat's function. SAS keeps its value labels apart, in a `catalog`."""
    # A transport file does not name its encoding. Latin-1 hands us its bytes, to decode as text.
    encoding = {"encoding": "ISO-8859-1"} if reader == "read_xport" else {}

    def load(**options: Any) -> Any:
        return getattr(pyreadstat, reader)(io.BytesIO(data), **encoding, **options)

    _, about = load(metadataonly=True)
    limits.check_shape(about.number_rows or 0, about.number_columns)
    frame, about = load()
    if encoding:
        read.encoding = _decode_texts(frame)
    # As times of day, elapsed times would wrap at 24 hours.
    if clocks := [name for name, values in frame.items() if _holds_times_of_day(values)]:
        raw, _ = load(usecols=clocks, disable_datetime_conversion=True)
        seconds = raw / 1000 if reader == "read_dta" else raw
        frame[clocks] = seconds.map(clock_text, na_action="ignore")

    labels = about.variable_value_labels
    if catalog is not None:
        stored = pyreadstat.read_sas7bcat(io.BytesIO(catalog))[1].value_labels
        by_format = {_format_name(name): by_code for name, by_code in stored.items()}
        formats = {name: _format_name(used) for name, used in about.variable_to_label.items()}
        labels = {name: by_format[used] for name, used in formats.items() if used in by_format}
    spelled = {
        name: {cell_text(code): label.strip() for code, label in by_code.items()}
        for name, by_code in labels.items()
    }
    return from_frame(frame, read)._replace(labels=spelled)


def _format_name(written: str) -> str:
    """STAGE8. is the format STAGE at a width of 8."""
    return written.rstrip("0123456789.").upper()


def _holds_times_of_day(values: pd.Series[Any]) -> bool:
    known = values.dropna() if values.dtype == object else values[:0]
    return len(known) > 0 and isinstance(known.iloc[0], datetime.time)


def _decode_texts(frame: pd.DataFrame) -> str:
    """Put right, in place, the cells that were read as Latin-1. Returns their encoding."""
    columns = [name for name, values in frame.items() if values.dtype.kind == "O"]
    words = {cell for name in columns for cell in frame[name].unique() if isinstance(cell, str)}
    foreign = [word for word in words if not word.isascii()]
    _, encoding = decode(("\n".join(sorted(foreign)) + "\n").encode("latin-1"))
    right = {word: word.encode("latin-1").decode(encoding) for word in foreign}
    for name in columns if right else []:
        frame[name] = frame[name].map(lambda cell: right.get(cell, cell))
    return encoding
