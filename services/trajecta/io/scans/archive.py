"""A zip of scans. Its files are read one by one and never unpacked to disk."""

import functools
import gzip
import io
import re
import zipfile
import zlib
from collections import defaultdict
from pathlib import PurePosixPath
from typing import IO

from trajecta.errors import InputError, TooLargeError
from trajecta.io import limits
from trajecta.io.tables.compression import gunzip

MAX_FILES = 100_000


def is_zip_of_files(file: IO[bytes]) -> bool:
    """A workbook is a zip too."""
    file.seek(0)
    is_zip = file.read(4) == b"PK\x03\x04"
    file.seek(max(0, file.seek(0, io.SEEK_END) - 2**20))
    return is_zip and b"xl/workbook." not in file.read()


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._zip = zipfile.ZipFile(file)
        except zipfile.BadZipFile:
            raise InputError("The zip file or workbook is damaged or cut off.") from None
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        if len(members) > MAX_FILES:
            raise TooLargeError(f"The zip holds more than {MAX_FILES:,} files.")
        limits.check_bytes(max((member.file_size for member in members), default=0))
        self.members = {safe_path(member.filename): member for member in members}

    def read(self, path: PurePosixPath) -> bytes:
        try:
            data = self._zip.read(self.members[path])
        except zipfile.BadZipFile, zlib.error, RuntimeError, EOFError:
            raise InputError("The file is damaged or encrypted.") from None
        return gunzip(data)

    def stream(self, path: PurePosixPath) -> IO[bytes] | gzip.GzipFile:
        member = self._zip.open(self.members[path])
        return gzip.GzipFile(fileobj=member) if path.suffix.lower() == ".gz" else member

    def find(self, path: PurePosixPath) -> PurePosixPath | None:
        """The file, also if it has been gzipped since, or is spelled in another case."""
        spellings = [path, PurePosixPath(f"{path}.gz")]
        if exact := [each for each in spellings if each in self.members]:
            return exact[0]
        alike = [found for each in spellings for found in self._by_lower.get(str(each).lower(), [])]
        return alike[0] if len(alike) == 1 else None

    @functools.cached_property
    def _by_lower(self) -> dict[str, list[PurePosixPath]]:
        paths = defaultdict(list)
        for path in self.members:
            paths[str(path).lower()].append(path)
        return paths


def safe_path(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match("[A-Za-z]:", name):
        raise InputError(f"The path {name[:200]!r} leads out of the zip.")
    return path
