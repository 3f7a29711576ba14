"""A file that takes up room, to lend it to SQLite when the disk is full: erasing writes too."""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

MOST_BYTES = 2**24
SMALL_LOAN = 2**20


class Reserve:
    def __init__(self, file: Path | None) -> None:
        """Without a file it does nothing, as for a database on a disk of its own."""
        self._file, self._in_use = file, threading.RLock()

    def fill(self) -> None:
        """As far as there is room."""
        if self._file:
            with self._in_use, contextlib.suppress(OSError), self._file.open("ab") as file:
                disk = shutil.disk_usage(self._file)
                missing = min(MOST_BYTES, disk.total // 10) - file.tell()
                # Random bytes, since some file systems compress.
                file.write(os.urandom(max(min(missing, disk.free), 0)))

    @contextlib.contextmanager
    def lent(self, most: int = MOST_BYTES) -> Iterator[None]:
        """Makes this much room if there is less, and takes back what is left of it."""
        file = self._file
        if not (file and file.exists()) or shutil.disk_usage(file).free >= most:
            yield
            return
        with self._in_use:
            size = file.stat().st_size
            # Another program may take what is lent, so small loans leave the last quarter alone.
            os.truncate(
                file, max(size - most, 0 if most == MOST_BYTES else min(size, MOST_BYTES // 4))
            )
            try:
                yield
            finally:
                self.fill()
