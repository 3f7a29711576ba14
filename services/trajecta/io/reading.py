"""From any file to a dataset."""

import dataclasses
import hashlib
import io
from pathlib import Path
from typing import IO, Any, cast

from trajecta.errors import InputError
from trajecta.io import limits
from trajecta.io.dataset import Dataset
from trajecta.io.scans.archive import Archive, is_zip_of_files
from trajecta.io.scans.dataset import ImageScans
from trajecta.io.scans.reading import read_scans
from trajecta.io.tables.reading import read_table


def read_path(path: Path, sheet: str | None = None, atlas: str | None = None) -> Dataset:
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    with path.open("rb") as file:
        dataset = read_file(file, sheet, atlas)
    if isinstance(dataset, ImageScans):
        return dataclasses.replace(dataset, open_archive=lambda: path.open("rb"))
    return dataset


def read_bytes(data: bytes) -> Dataset:
    return read_file(io.BytesIO(data))


def read_file(file: IO[bytes], sheet: str | None = None, atlas: str | None = None) -> Dataset:
    """The format is told by the content, whatever the file is called.

    A workbook with several sheets of data needs `sheet`, and time courses of several atlases need
    `atlas`. A zip holds scans, or a SAS file and the catalog of its value labels.
    """
    if not (is_scans := is_zip_of_files(file)):
        limits.check_bytes(file.seek(0, io.SEEK_END))
    file.seek(0)
    if not is_scans:
        return read_table(data := file.read(), hashlib.sha256(data).hexdigest(), sheet)
    digest = hashlib.file_digest(cast(Any, file), "sha256").hexdigest()
    archive = Archive(file)
    if any(path.suffix.lower() == ".sas7bcat" for path in archive.members):
        table, catalog = (_only(archive, *kind) for kind in ([".sas7bdat", ".xpt"], [".sas7bcat"]))
        return read_table(table, digest, sheet, catalog)
    return read_scans(archive, digest, atlas)


def _only(archive: Archive, *suffixes: str) -> bytes:
    shown = (path for path in archive.members if not path.name.startswith("."))
    if len(paths := [path for path in shown if path.suffix.lower() in suffixes]) != 1:
        raise InputError("A zip of SAS files needs one .sas7bdat or .xpt, and one .sas7bcat.")
    return archive.read(paths[0])
