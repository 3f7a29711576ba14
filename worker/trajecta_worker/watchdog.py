"""Ending processes that have been frozen, so that others can take their place."""

import contextlib
import time
from collections.abc import Iterable

import psutil


class Watchdog:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._frozen_since: dict[psutil.Process, float] = {}

    def check(self, processes: Iterable[psutil.Process]) -> None:
        now = time.monotonic()
        frozen = filter(_is_frozen, processes)
        self._frozen_since = {each: self._frozen_since.get(each, now) for each in frozen}
        for process, since in self._frozen_since.items():
            if now - since >= self._seconds:
                kill_family(process)


def kill_family(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()


def _is_frozen(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
    return False
