"""The process in which steps run, one after another. It ends with its worker."""

import os
import queue
import signal
import sys
import threading
from multiprocessing.connection import Connection
from typing import Any

import psutil

from trajecta.control import Control
from trajecta_shared import logs
from trajecta_shared.backend import Backend
from trajecta_shared.settings import Settings
from trajecta_worker.messages import BEAT_SECONDS, AbandonedError, Start
lazy from trajecta_worker import runner

THREAD_ROOM = 2**27  # for the stack and buffers that a thread reserves and barely touches


def serve(connection: Connection[Any, Any], settings: Settings) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # the worker first hands our step back
        signal.signal(stop, signal.SIG_IGN)
    logs.configure(settings.log_level)
    line, backend, run = _Line(connection), Backend.open(settings), runner.run
    _cap_memory(settings.job_memory + THREAD_ROOM * (settings.threads + 1))
    while True:
        held, threads = line.starts.get()
        with logs.about(job_id=held.job_id, step_id=held.step_id, attempt=held.attempt):
            line.send(run(backend, held, Control(threads, line.report)))


class _Line:
    """Listens to the worker on a thread, and tells it the progress, which shows that we live."""

    def __init__(self, connection: Connection[Any, Any]) -> None:
        self.starts: queue.SimpleQueue[Start] = queue.SimpleQueue()
        self._connection, self._sending = connection, threading.Lock()
        self._progress: float | None = None  # None between steps
        self._is_abandoned = False
        threading.Thread(target=self._listen, daemon=True).start()

    def report(self, share: float) -> None:
        if self._is_abandoned:
            raise AbandonedError
        self._progress = max(self._progress or 0, float(share))

    def send(self, done: object) -> None:
        with self._sending:
            self._progress = None
            self._connection.send(done)

    def _listen(self) -> None:
        try:
            while True:
                if not self._connection.poll(BEAT_SECONDS):
                    with self._sending:
                        if self._progress is not None:
                            self._connection.send(self._progress)
                elif isinstance(message := self._connection.recv(), Start):
                    self._progress, self._is_abandoned = 0, False
                    self.starts.put(message)
                else:
                    self._is_abandoned = True
        finally:  # the worker has gone
            os._exit(1)


def _cap_memory(allowed: int) -> None:
    """Past this, a step gets a clean MemoryError instead of taking the machine down."""
    if sys.platform == "linux":  # RLIMIT_AS would also count files that are mapped
        process = psutil.Process()
        cap = process.memory_info().data + allowed
        _, hard = process.rlimit(psutil.RLIMIT_DATA)
        process.rlimit(psutil.RLIMIT_DATA, (cap if hard < 0 else min(cap, hard), hard))
