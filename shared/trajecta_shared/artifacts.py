"""The files of datasets and jobs, in a folder or in S3. Each has a folder named by its id."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

import fsspec

from trajecta_shared import codec
from trajecta_shared.settings import Settings


class Artifacts:
    def __init__(self, settings: Settings) -> None:
        url = settings.artifact_url or str(settings.folder / "artifacts")
        self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._is_local = "file" in self._files.protocol

    def save(self, path: str, value: Any) -> None:
        """The file is whole and on disk when this returns, and absent if it raises."""
        target = f"{self._root}/{path}"
        try:
            with (
                _durable(Path(target)) if self._is_local else self._files.open(target, "wb") as file
            ):
                codec.write(value, file)
        except BaseException:
            with contextlib.suppress(OSError):
                self.remove(path, f"{path}.part")
            raise

    def load(self, path: str) -> Any:
        with self.open(path) as file:
            return codec.read(file)

    def open(self, path: str) -> IO[bytes]:
        target = f"{self._root}/{path}"
        return cast(
            IO[bytes], Path(target).open("rb") if self._is_local else self._files.open(target)
        )

    def remove(self, *paths: str) -> None:
        """Remove files or whole folders. What is already gone is no error."""
        for path in paths:
            with contextlib.suppress(FileNotFoundError):
                self._files.rm(f"{self._root}/{path}", recursive=True)

    def names(self, folder: str) -> list[str]:
        try:
            entries = self._files.ls(f"{self._root}/{folder}", detail=False)
        except FileNotFoundError:
            return []
        return [entry.rstrip("/").rpartition("/")[2] for entry in entries]


@contextlib.contextmanager
def _durable(target: Path) -> Iterator[IO[bytes]]:
    is_new = not target.parent.exists()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(target.name + ".part")
    with partial.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    partial.rename(target)
    for folder in target.parents[: 1 + is_new]:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
