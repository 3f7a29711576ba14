"""The files of datasets and jobs, in a folder or in S3. Each has a folder named by its id."""

import contextlib
import io
import os
import shutil
import sys
import zipfile
from collections.abc import Buffer, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import fsspec
import xxhash

from trajecta_shared.errors import DamagedError, StoreError, is_disk_full
from trajecta_shared.settings import Settings
lazy from trajecta_shared import codec

BLOCK = 2**20


class Stored(NamedTuple):
    """A file as it was written. Of those of version 0.1, only the path is known."""

    path: str
    size: int | None = None
    checksum: str | None = None


class Artifacts:
    def __init__(self, settings: Settings) -> None:
        url = settings.artifact_url or str(settings.folder / "artifacts")
        self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._is_local = "file" in self._files.protocol

    def save(self, path: str, value: Any) -> Stored:
        """The file is whole and stored when this returns."""
        target = f"{self._root}/{path}"
        with (
            self._reached(),
            _durable(Path(target)) if self._is_local else self._files.open(target, "wb") as file,
        ):
            summing = _Summing(file)
            if hasattr(value, "read"):  # a file that is kept as it came
                value.seek(0)
                shutil.copyfileobj(value, summing, BLOCK)
            else:
                codec.write(value, cast(IO[bytes], summing))
        return Stored(path, summing.size, summing.hash.hexdigest())

    def load(self, stored: Stored) -> Any:
        with self._reading(stored), self.open(stored, is_for_memory=True) as file:
            return codec.read(file, Path(self._root, stored.path) if self._is_local else None)

    def open(self, stored: Stored, is_for_memory: bool = False) -> IO[bytes]:
        """The file is checked first, so that none of a damaged one is ever used or sent."""
        with self._reading(stored), contextlib.ExitStack() as on_failure:
            file = on_failure.enter_context(self._open(stored.path, is_for_memory))
            if stored.checksum is None:
                codec.check_whole(file)
            elif _checksum(file) != stored.checksum:
                raise DamagedError(stored.path)
            file.seek(0)
            on_failure.pop_all()
        return file

    def open_zip(self, stored: Stored) -> IO[bytes]:
        """For reading a few members of a large one. Each has a checksum of its own."""
        with self._reading(stored):
            if stored.size not in (None, self.size(Stored(stored.path))):
                raise DamagedError(stored.path)
            return self._open(stored.path, False)

    def size(self, stored: Stored) -> int:
        with self._reading(stored):
            return stored.size or int(self._files.size(f"{self._root}/{stored.path}"))

    def remove(self, paths: Collection[str]) -> None:
        """What is already gone is no error."""
        targets = [f"{self._root}/{path}" for path in paths]
        with self._reached():
            if self._is_local:
                for target in targets:
                    Path(target).unlink(missing_ok=True)
            else:  # one by one, since a request for many succeeds even if each is refused
                with ThreadPoolExecutor(16) as pool:
                    list(pool.map(self._files.rm_file, targets))

    def clear(self, folder: str, keep: Collection[str] = ()) -> None:
        """Remove a folder, or all in it but `keep`. A worker may be writing there meanwhile."""
        self.remove(self._paths(folder).difference(keep))
        if self._is_local and not keep:
            with contextlib.suppress(OSError):
                Path(self._root, folder).rmdir()

    def _paths(self, folder: str) -> set[str]:
        with contextlib.suppress(FileNotFoundError), self._reached():
            if self._is_local:  # fsspec would stumble over a file that goes while it looks
                return {f"{folder}/{each.name}" for each in Path(self._root, folder).iterdir()}
            entries = self._files.ls(f"{self._root}/{folder}", detail=False)
            return {f"{folder}/{entry.rpartition('/')[2]}" for entry in entries}
        return set()

    def _open(self, path: str, is_for_memory: bool) -> IO[bytes]:
        target = f"{self._root}/{path}"
        if self._is_local:
            return Path(target).open("rb")
        if is_for_memory:  # or it would be fetched once for the check, and again for use
            return io.BytesIO(self._files.cat_file(target))
        return cast(IO[bytes], self._files.open(target, block_size=8 * BLOCK))

    @contextlib.contextmanager
    def _reading(self, stored: Stored) -> Iterator[None]:
        try:
            with self._reached():
                yield
        except (FileNotFoundError, zipfile.BadZipFile, ValueError) as error:
            raise DamagedError(stored.path) from error

    @contextlib.contextmanager
    def _reached(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            from_client = type(error).__module__.startswith(("botocore", "aio"))
            is_outage = from_client or isinstance(error, OSError)
            if not is_outage or isinstance(error, FileNotFoundError) or is_disk_full(error):
                raise
            raise StoreError from error


class _Summing(io.RawIOBase):
    """Passes on what is written to it, and keeps its size and checksum."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.hash, self.size = file, xxhash.xxh3_64(), 0

    def write(self, data: Buffer) -> int:
        self.hash.update(data)
        self.size += (count := self._file.write(data))
        return count


def _checksum(file: IO[bytes]) -> str:
    checksum = xxhash.xxh3_64()
    while block := file.read(BLOCK):
        checksum.update(block)
    return checksum.hexdigest()


@contextlib.contextmanager
def _durable(target: Path) -> Iterator[IO[bytes]]:
    is_new = not target.parent.exists()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(target.name + ".part")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    if sys.platform != "win32":  # which cannot open a folder, and journals the new name itself
        for folder in target.parents[: 1 + is_new]:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
