"""The loop that mends whatever a crash left behind. Any number of them may run at once."""

import contextlib
import logging
import threading

import sqlalchemy as sa

from trajecta.errors import InputError
from trajecta_shared import erasing, garbage, job_states, leases, webhooks
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.errors import Problem, ProblemError
from trajecta_shared.periodic import repeat
from trajecta_shared.tables import datasets, jobs, steps

TICK_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Reconciler:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._last_tick = -float("inf")
        self._grace_until = 0.0

    def tick(self) -> None:
        with self._backend.db.read() as connection:
            now = connection.execute(sa.select(Now())).scalar_one()
        lease = self._backend.settings.lease_seconds
        # After an outage or a laptop's sleep, living workers need time to renew their leases.
        if now - self._last_tick > max(lease / 2, 3 * TICK_SECONDS):
            self._grace_until = now + lease
        if now >= self._grace_until:
            leases.release(self._backend, steps.c.lease_until < Now(), leases.TOO_OFTEN)
            _erase(self._backend, jobs, jobs.c.wanted_until < Now())  # the API has died
        fail_overdue(self._backend)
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
            if job_states.lock_active(connection, job_id):
                job_states.end(connection, job_id, "failed", problem)
        garbage.tidy(backend, job_id)


def expire(backend: Backend) -> None:
    """Erase the jobs and datasets that are past the retention period, if there is one."""
    if backend.settings.retention_days is None:
        return
    limit = Now() - 86400 * backend.settings.retention_days
    _erase(backend, jobs, jobs.c.finished_at < limit)
    _erase(backend, datasets, (datasets.c.created_at < limit) & datasets.c.job_id.is_(None))


def _erase(backend: Backend, table: sa.Table, expired: sa.ColumnElement[bool]) -> None:
    erase = erasing.erase_job if table is jobs else erasing.erase_dataset
    with backend.db.read() as connection:
        found = connection.execute(sa.select(table.c.owner, table.c.id).where(expired)).all()
    for owner, record_id in found:
        # It may be in use or just erased, and files that are left stay marked.
        with contextlib.suppress(InputError, ProblemError):
            erase(backend, owner, record_id)
            logger.info("Expired", extra={"fields": {f"{table.name[:-1]}_id": record_id}})


def start(backend: Backend, stop: threading.Event) -> None:
    repeat(Reconciler(backend).tick, TICK_SECONDS, stop)
    repeat(lambda: webhooks.deliver_due(backend), TICK_SECONDS, stop)
    repeat(lambda: garbage.sweep(backend), 15, stop)
    repeat(backend.db.reserve.fill, 15, stop)
    # A hundredth of the period, from a second to an hour.
    pause = min(max(864 * (backend.settings.retention_days or 100), 1), 3600)
    repeat(lambda: expire(backend), pause, stop)
