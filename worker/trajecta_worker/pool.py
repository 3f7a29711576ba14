"""A worker's slots, seen from outside. They are started when needed, and end when idle."""

import contextlib
import multiprocessing
import sys
import threading
import time

import psutil

from trajecta_shared.settings import Settings
from trajecta_worker.slot import serve

IDLE_SECONDS = 30
LEAST_KEPT = 2**27  # bytes that a slot may hold on to between steps

if sys.platform == "linux":
    _context = multiprocessing.get_context("forkserver")
    _context.set_forkserver_preload(["__main__", "trajecta_worker.slot", "trajecta_worker.preload"])
else:  # where forking is unsafe or impossible, a slot takes a few seconds to start
    _context = multiprocessing.get_context("spawn")


class Slot:
    def __init__(self, settings: Settings) -> None:
        self.connection, theirs = _context.Pipe()
        self._child = _context.Process(target=serve, args=(theirs, settings))
        with theirs:
            self._child.start()
        self.process, self.idle_since = psutil.Process(self._child.pid), time.monotonic()
        self._at_start = self._held()

    def memory(self) -> int:
        """The bytes that it has taken since it began."""
        return max(self._held() - self._at_start, 0)

    def cpu_seconds(self) -> float:
        with contextlib.suppress(psutil.NoSuchProcess):
            return sum(self.process.cpu_times()[:2])
        return 0

    @property
    def is_alive(self) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return not self.connection.closed and self.process.status() != psutil.STATUS_ZOMBIE
        return False

    def kill(self) -> None:
        """It writes nothing after this."""
        with contextlib.suppress(psutil.NoSuchProcess):
            self.process.kill()
        self._child.join(5)
        self.connection.close()

    def _held(self) -> int:
        """Without mapped files, which the system can drop."""
        with contextlib.suppress(psutil.NoSuchProcess):
            info = self.process.memory_info()
            return int(info.rss - getattr(info, "shared", 0))
        return 0


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._idle: list[Slot] = []

    def take(self) -> Slot:
        with self._lock:
            while self._idle:
                if (slot := self._idle.pop()).is_alive:
                    return slot
                slot.kill()
        return Slot(self._settings)

    def give_back(self, slot: Slot) -> None:
        """Libraries keep what they have freed, and only the end of the process returns it."""
        if not slot.is_alive or slot.memory() > max(self._settings.job_memory / 20, LEAST_KEPT):
            slot.kill()
            return
        with self._lock:
            slot.idle_since = time.monotonic()
            self._idle.append(slot)

    def end_idle(self) -> None:
        kept = 0 if _context.get_start_method() == "forkserver" else 1
        with self._lock:
            while (
                len(self._idle) > kept
                and time.monotonic() - self._idle[0].idle_since > IDLE_SECONDS
            ):
                self._idle.pop(0).kill()
