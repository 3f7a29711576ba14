"""A zip of scans. It is read in memory and never unpacked to disk."""

import io
import re
import zipfile
import zlib
from pathlib import PurePosixPath

from trajecta.errors import InputError, TooLargeError
from trajecta.tables import limits
from trajecta.tables.compression import gunzip

MAX_FILES = 100_000


def is_zip_of_files(data: bytes) -> bool:
    """A workbook is a zip too."""
    return data.startswith(b"PK\x03\x04") and b"xl/workbook." not in data[-(2**20) :]


class Archive:
    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except zipfile.BadZipFile:
            raise InputError("The zip file or workbook is damaged or cut off.") from None
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        if len(members) > MAX_FILES:
            raise TooLargeError(f"The zip holds more than {MAX_FILES:,} files.")
        limits.check_bytes(sum(member.file_size for member in members))
        self._unpacked = 0
        self.members = {safe_path(member.filename): member for member in members}

    def read(self, path: PurePosixPath) -> bytes:
        try:
            data = self._zip.read(self.members[path])
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
            raise InputError("The file is damaged or encrypted.") from None
        data = gunzip(data)
        self._unpacked += len(data)
        limits.check_bytes(self._unpacked)
        return data

    def find(self, path: PurePosixPath) -> PurePosixPath | None:
        """The file, also if it has been gzipped since, or is spelled in another case."""
        spellings = [path, PurePosixPath(f"{path}.gz")]
        if exact := [each for each in spellings if each in self.members]:
            return exact[0]
        lowered = {str(each).lower() for each in spellings}
        alike = [member for member in self.members if str(member).lower() in lowered]
        return alike[0] if len(alike) == 1 else None


def safe_path(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match("[A-Za-z]:", name):
        raise InputError(f"The path {name[:200]!r} leads out of the zip.")
    return path
