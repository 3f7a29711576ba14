"""Threads, progress and cancellation for long computations."""

import functools
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from threadpoolctl import ThreadpoolController

from trajecta.errors import InputError
from trajecta.machine import available_cores


@functools.lru_cache(1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Finding the libraries takes 10 ms, and only an import can add one."""
    return ThreadpoolController()


def library_threads(count: int) -> Any:
    """A context in which BLAS and OpenMP use this many threads."""
    return _thread_pools(len(sys.modules)).limit(limits=count)


@dataclass(frozen=True)
class Control:
    """What a computation may use, and where it says how far it is.

    `report` takes a share from 0 to 1 and raises if the work is no longer wanted, so call it
    between short blocks: a compiled loop cannot be interrupted.
    """

    threads: int = field(default_factory=available_cores)
    report: Callable[[float], None] = lambda _share: None

    @classmethod
    def with_threads(cls, threads: int | None) -> Control:
        """For a number that a user gave; None means all cores."""
        if threads is not None and threads < 1:
            raise InputError("There must be at least one thread.", field="threads")
        return cls(threads or available_cores())

    def between(self, start: float, stop: float) -> Control:
        """The control for a piece that takes this work from `start` to `stop`."""
        return Control(self.threads, lambda share: self.report(start + (stop - start) * share))

    def piece(self, index: int, count: int) -> Control:
        return self.between(index / count, (index + 1) / count)

    def silent(self) -> Control:
        """For work of unknown length: it can be stopped, but shows no progress."""
        return self.between(0, 0)

    def map[Item, Answer](
        self, work: Callable[[Item], Answer], items: Sequence[Item]
    ) -> list[Answer]:
        """Apply `work`, which should free the GIL, to the items on all threads, in order."""
        is_parallel = self.threads > 1 and len(items) > 1
        pool = ThreadPoolExecutor(self.threads) if is_parallel else None
        answers = []
        try:
            for answer in pool.map(work, items) if pool else map(work, items):
                answers.append(answer)
                self.report(len(answers) / len(items))
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)
        return answers
