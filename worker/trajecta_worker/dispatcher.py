"""Deciding which steps a worker starts, so that they fit its cores and its memory together.

There are three lanes. Steps of any job share the slots. Tasks, which a request waits for, have as
many places again. One more is kept for short jobs, so that these never wait for long ones.
"""

import contextlib
import logging
import threading
from typing import Literal

from trajecta_shared import leases, line, logs, worker_store
from trajecta_shared.backend import Backend
from trajecta_shared.errors import OUTAGES
from trajecta_shared.tables import jobs, steps
from trajecta_worker.attempt import Attempt
from trajecta_worker.pool import Pool

Lane = Literal["tasks", "jobs", "short"]
SHARED_LANES: tuple[Lane, ...] = "tasks", "jobs"  # which share the memory
SHORT_SECONDS = 2
SHORT_SHARE = 0.1  # of the memory, which a short job gets on top of it

logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, backend: Backend, worker: str) -> None:
        self._backend, self._worker, self.pool = backend, worker, Pool(backend.settings)
        self._running: dict[threading.Thread, tuple[Lane, Attempt]] = {}
        self._lock, self._is_stopping = threading.Lock(), False
        little = SHORT_SHARE * backend.settings.job_memory
        self._lines = {
            "tasks": line.among(line.IS_TASK),
            "jobs": line.among(~line.IS_TASK),
            "short": line.among(jobs.c.seconds <= SHORT_SECONDS, jobs.c.memory <= little),
        }

    def start_ready_steps(self) -> None:
        with self._lock:
            while not self._is_stopping and (found := self._next()):
                self._start(*found)

    def stop(self) -> None:
        """A planned stop: our steps become ready again, at no cost to them."""
        self._is_stopping = True
        worker_store.mark_stopping(self._backend, self._worker)
        with self._lock:
            running = list(self._running)
        count = leases.release(self._backend, steps.c.worker == self._worker, None)
        logger.info("Stopping; %d steps handed back.", count)
        for thread in running:
            thread.join(5)

    def _next(self) -> tuple[Lane, line.Waiting] | None:
        settings, lanes = self._backend.settings, [lane for lane, _ in self._running.values()]
        used = [attempt.memory for lane, attempt in self._running.values() if lane != "short"]
        with self._backend.db.read() as connection:
            for lane in SHARED_LANES:
                has_place = lanes.count(lane) < settings.slot_count
                if has_place and (first := line.first(connection, self._lines[lane])):
                    if not used or sum(used) + self._memory(first) <= settings.job_memory:
                        return lane, first
                    break  # nothing passes it, or there would never be room for a large step
            is_free = lanes and "short" not in lanes
            if is_free and (first := line.first(connection, self._lines["short"])):
                return "short", first
        return None

    def _memory(self, waiting: line.Waiting) -> float:
        allowed = self._backend.settings.job_memory
        return min(allowed if waiting.memory is None else waiting.memory, allowed)

    def _start(self, lane: Lane, waiting: line.Waiting) -> None:
        backend, slot, memory = self._backend, self.pool.take(), self._memory(waiting)
        held = None
        try:
            threads = self._threads(memory)
            held = leases.claim(backend, *waiting[:2], self._worker, slot.process.pid)
        finally:
            if held is None:
                self.pool.give_back(slot)
        if held:
            attempt = Attempt(backend, held, slot, threads, memory)
            thread = threading.Thread(target=self._see_through, args=(attempt,), daemon=True)
            self._running[thread] = lane, attempt
            thread.start()

    def _threads(self, memory: float) -> int:
        """An even share among the steps that will run at once. One that is alone gets all."""
        settings = self._backend.settings
        with self._backend.db.read() as connection:
            wanting = len(self._running) + line.length(connection, settings.slot_count)
        at_once = min(wanting, settings.slot_count, int(settings.job_memory // max(memory, 1)))
        return max(1, settings.threads // max(at_once, 1))

    def _see_through(self, attempt: Attempt) -> None:
        held = attempt.claim
        with logs.about(job_id=held.job_id, step_id=held.step_id, attempt=held.attempt):
            try:
                attempt.run()
            except Exception:  # such as a database that is down; the lease brings the step back
                logger.exception("The worker could not go on")
                attempt.slot.kill()
        self.pool.give_back(attempt.slot)
        with self._lock:
            del self._running[threading.current_thread()]
        with contextlib.suppress(*OUTAGES):  # we look again within a second
            self.start_ready_steps()
