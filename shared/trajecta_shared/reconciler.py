"""The loop that mends whatever a crash left behind. Any number of them may run at once."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable

import sqlalchemy as sa

from trajecta.errors import InputError
from trajecta_shared import dataset_store, garbage, job_store, leases, webhooks
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.errors import Problem
from trajecta_shared.tables import datasets, jobs, steps

TICK_SECONDS = 0.5
LONGEST_WAKE_PAUSE = 8.0

logger = logging.getLogger(__name__)


class Reconciler:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._last_tick = -float("inf")
        self._grace_until = self._next_wake = 0.0
        self._wake_pause = TICK_SECONDS

    def tick(self) -> None:
        with self._backend.db.read() as connection:
            counted = sa.select(sa.func.count(), Now()).where(steps.c.state == "ready")
            ready, now = connection.execute(counted).one()
        lease = self._backend.settings.lease_seconds
        # After an outage or a laptop's sleep, living workers need time to renew their leases.
        if now - self._last_tick > max(lease / 2, 3 * TICK_SECONDS):
            self._grace_until = now + lease
        if now >= self._grace_until:
            leases.release_lost(self._backend, steps.c.lease_until < Now())
        fail_overdue(self._backend)

        if not ready:
            self._wake_pause, self._next_wake = TICK_SECONDS, now
        elif now >= self._next_wake:
            self._backend.waker.wake(min(ready, 8))
            self._next_wake = now + self._wake_pause
            self._wake_pause = min(2 * self._wake_pause, LONGEST_WAKE_PAUSE)
        self._last_tick = now


def fail_overdue(backend: Backend) -> None:
    allowed = backend.settings.deadline_seconds
    overdue = sa.select(jobs.c.id).where(
        jobs.c.status == "running", jobs.c.started_at < Now() - allowed
    )
    with backend.db.read() as connection:
        job_ids = connection.scalars(overdue).all()
    problem = Problem.of(504, f"The job did not end within its deadline of {allowed:g} seconds.")
    for job_id in job_ids:
        with backend.db.write() as connection:
            if job_store.lock_active(connection, job_id):
                job_store.end(connection, job_id, "failed", problem)
        garbage.tidy(backend, job_id)


def expire(backend: Backend) -> None:
    """Erase the jobs and datasets that are past the retention period, if there is one."""
    if backend.settings.retention_days is None:
        return
    limit = Now() - 86400 * backend.settings.retention_days
    for table, old, delete in (
        (jobs, jobs.c.finished_at < limit, job_store.delete),
        (
            datasets,
            (datasets.c.created_at < limit) & datasets.c.job_id.is_(None),
            dataset_store.delete,
        ),
    ):
        with backend.db.read() as connection:
            found = connection.execute(sa.select(table.c.owner, table.c.id).where(old)).all()
        for owner, record_id in found:
            with contextlib.suppress(InputError):  # in use, or just erased
                delete(backend, owner, record_id)
                logger.info("Expired", extra={"fields": {f"{table.name[:-1]}_id": record_id}})


def repeat(action: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    """Run `action` on a thread, now and then every so often, whatever goes wrong with it."""

    def loop() -> None:
        quiet_until = 0.0
        while not stop.is_set():
            try:
                action()
            except Exception:
                if time.monotonic() > quiet_until:
                    logger.exception("A background task failed and will be tried again")
                    quiet_until = time.monotonic() + 60
            stop.wait(seconds)

    threading.Thread(target=loop, daemon=True).start()


def start(backend: Backend, stop: threading.Event) -> None:
    repeat(Reconciler(backend).tick, TICK_SECONDS, stop)
    repeat(lambda: webhooks.deliver_due(backend), TICK_SECONDS, stop)
    repeat(lambda: garbage.sweep(backend), 15, stop)
    # A hundredth of the period, from a second to an hour.
    pause = min(max(864 * (backend.settings.retention_days or 100), 1), 3600)
    repeat(lambda: expire(backend), pause, stop)
