"""The files of datasets and jobs, in a folder or in S3. Each has a folder named by its id."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

import fsspec

from trajecta_shared import codec
from trajecta_shared.errors import StoreError
from trajecta_shared.settings import Settings


class Artifacts:
    def __init__(self, settings: Settings) -> None:
        url = settings.artifact_url or str(settings.folder / "artifacts")
        self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._is_local = "file" in self._files.protocol

    def save(self, path: str, value: Any) -> None:
        """The file is whole and stored when this returns."""
        target = f"{self._root}/{path}"
        with (
            self._reached(),
            _durable(Path(target)) if self._is_local else self._files.open(target, "wb") as file,
        ):
            if hasattr(value, "read"):  # an upload that is kept as it came
                shutil.copyfileobj(value, file, 2**22)
            else:
                codec.write(value, file)

    def load(self, path: str) -> Any:
        with self._reached(), self.open(path) as file:
            return codec.read(file, Path(f"{self._root}/{path}") if self._is_local else None)

    def open(self, path: str) -> IO[bytes]:
        target = f"{self._root}/{path}"
        with self._reached():
            return cast(
                IO[bytes], Path(target).open("rb") if self._is_local else self._files.open(target)
            )

    def remove(self, *paths: str) -> None:
        """Remove files or whole folders. What is already gone is no error."""
        for path in paths:
            try:
                with contextlib.suppress(FileNotFoundError), self._reached():
                    self._files.rm(f"{self._root}/{path}", recursive=True)
            except OSError as error:
                # A worker has just written there. It tidies up when it finds its job ended.
                if error.errno != errno.ENOTEMPTY:
                    raise

    def names(self, folder: str) -> list[str]:
        entries = []
        with contextlib.suppress(FileNotFoundError), self._reached():
            entries = self._files.ls(f"{self._root}/{folder}", detail=False)
        return [entry.rstrip("/").rpartition("/")[2] for entry in entries]

    @contextlib.contextmanager
    def _reached(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            from_s3 = isinstance(error, OSError) or "botocore" in type(error).__module__
            if self._is_local or not from_s3 or isinstance(error, FileNotFoundError):
                raise
            raise StoreError from error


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
        partial.rename(target)
    finally:
        partial.unlink(missing_ok=True)
    for folder in target.parents[: 1 + is_new]:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
