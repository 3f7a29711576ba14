"""Keeping compiled kernels between runs, for as long as the code in them stays the same.

numba looks only at a kernel's own file, though helpers and constants from others are compiled in.
"""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
lazy import filelock

PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from trajecta\.?([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
LONGEST_WAIT = 120  # seconds, for another process that is compiling the same kernel

_may_compile = ContextVar("may_compile", default=True)


class NotCompiledError(Exception):
    pass


def add_cache(kernel: Any) -> None:
    """Where no folder can be written to, each process compiles for itself."""
    with contextlib.suppress(RuntimeError):
        kernel._cache = _Cache(kernel.py_func)
    kernel.compile = functools.partial(_compile_once, kernel, kernel.compile)


@contextlib.contextmanager
def without_compiling() -> Iterator[None]:
    """The block ends at the first kernel that is not in the cache."""
    with _may_compile.set(False), contextlib.suppress(NotCompiledError):
        yield


def _compile_once(kernel: Any, compile_or_load: Callable[[Any], Any], signature: Any) -> Any:
    """Processes take turns, so that all but the first find it in the cache."""
    with global_compiler_lock, contextlib.ExitStack() as held:
        if isinstance(kernel._cache, _Cache):
            with contextlib.suppress(OSError):  # which a timeout is too
                held.enter_context(kernel._cache.lock())
        elif not _may_compile.get():
            raise NotCompiledError
        return compile_or_load(signature)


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

    def lock(self) -> filelock.BaseFileLock:
        path = Path(self.cache_path, f"{self._impl.filename_base}.lock")
        return filelock.FileLock(path, timeout=LONGEST_WAIT)

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (found := super().load_overload(signature, context)) is None and not _may_compile.get():
            raise NotCompiledError
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only time
            super().save_overload(signature, compiled)
