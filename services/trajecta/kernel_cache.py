"""Keeping compiled kernels between runs, for as long as the code in them stays the same.

numba looks only at a kernel's own file, though helpers and constants from others are compiled in.
"""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from trajecta\.?([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def cache_for(function: Callable[..., Any]) -> Any:
    try:
        return _Cache(function)
    except RuntimeError:  # no folder can be written to, so each process compiles for itself
        return NullCache()


@functools.cache
def fingerprint(file: Path) -> str:
    """Of a source file and of all that it imports from Trajecta, directly or not."""
    files = [file]
    for each in files:
        files += [found for found in _imports(each) if found not in files]
    return hashlib.sha256("".join(map(_source, files)).encode()).hexdigest()[:16]


@functools.cache
def _source(file: Path) -> str:
    return file.read_text(errors="replace")


@functools.cache
def _imports(file: Path) -> list[Path]:
    candidates = []
    for module, names in _IMPORT.findall(_source(file)):
        path = PACKAGE.joinpath(*module.split("."))
        candidates += [path, *(path / name for name in re.findall(r"\w+", names))]
    return [found for each in candidates if (found := each.with_suffix(".py")).is_file()]


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        if (file := Path(function.__code__.co_filename)).is_file():  # not in a notebook
            names = self.cache_path, self._impl.filename_base
            self._cache_file = IndexDataCacheFile(*names, source_stamp=fingerprint(file))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only time
            super().save_overload(signature, compiled)
