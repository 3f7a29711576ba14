"""A file that takes up room, to give it back when the disk is full: SQLite writes to erase."""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

MOST_BYTES = 2**24


class Reserve:
    def __init__(self, folder: Path, is_needed: bool) -> None:
        self._is_needed = is_needed
        self._file, self._in_use = folder / "trajecta.reserve", threading.RLock()

    def fill(self) -> None:
        """As far as there is room."""
        if not self._is_needed:
            return
        with self._in_use, contextlib.suppress(OSError), self._file.open("ab") as file:
            disk = shutil.disk_usage(self._file.parent)
            missing = min(MOST_BYTES, disk.total // 10) - file.tell()
            # Random bytes, since some file systems compress.
            file.write(os.urandom(max(min(missing, disk.free), 0)))

    @contextlib.contextmanager
    def lent_if_needed(self) -> Iterator[None]:
        folder = self._file.parent
        if not (self._is_needed and folder.exists()) or shutil.disk_usage(folder).free > MOST_BYTES:
            yield
            return
        with self._in_use:
            self._file.unlink(missing_ok=True)
            try:
                yield
            finally:
                self.fill()
