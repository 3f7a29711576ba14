"""Removing files that no row refers to.

A folder is marked in the same transaction that makes its files useless, so a crash only delays the
removal. Nothing else is ever removed: a service that is pointed at the wrong database, or at an
older backup, leaves the files alone.
"""

import contextlib
import logging
from collections.abc import Sequence

import sqlalchemy as sa

from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.errors import OUTAGES, StoreError
from trajecta_shared.records import Row
from trajecta_shared.tables import ACTIVE, artifacts, datasets, garbage, jobs

LATE_WRITER_SECONDS = 60  # by then a worker that was still running has stopped
UPLOAD_SECONDS = 900

logger = logging.getLogger(__name__)


def mark(
    connection: sa.Connection,
    record_id: str,
    seconds: float = LATE_WRITER_SECONDS,
    **about: str | None,
) -> None:
    connection.execute(
        garbage.insert().values(record_id=record_id, due_at=Now() + seconds, **about)
    )


def unmark(connection: sa.Connection, record_id: str) -> None:
    """In the transaction that gives a new folder its row."""
    in_time = garbage.delete().filter_by(record_id=record_id).where(garbage.c.due_at > Now())
    if not connection.execute(in_time).rowcount:  # the sweep may have begun
        raise StoreError


def new_folder(backend: Backend, record_id: str, task_id: str | None = None) -> None:
    """What is written there is garbage until it is unmarked, and goes with its task."""
    with backend.db.write() as connection:
        mark(connection, record_id, UPLOAD_SECONDS, task_id=task_id)


def tidy(backend: Backend, record_id: str) -> None:
    """Remove now what the sweep would later. If that fails, the sweep still will."""
    with contextlib.suppress(*OUTAGES):
        _clear(backend, record_id)


def remove_marked(backend: Backend, marks: Sequence[Row]) -> bool:
    """False if the file store refused some. Those stay marked."""
    done = []
    for each in marks:
        with contextlib.suppress(StoreError):
            _clear(backend, each.record_id)
            done.append({"done": each.number})
    if done:
        with backend.db.write() as connection:
            connection.execute(garbage.delete().filter_by(number=sa.bindparam("done")), done)
        backend.db.drop_history()
    return len(done) == len(marks)


def sweep(backend: Backend) -> None:
    with backend.db.read() as connection:
        due = connection.execute(garbage.select().where(garbage.c.due_at <= Now())).all()
    if not remove_marked(backend, due):
        logger.warning("The file store has not removed some files. They will be tried again.")


def _clear(backend: Backend, record_id: str) -> None:
    """Remove what is useless in the folder of a job or a dataset, which is named by its id."""
    with backend.db.read() as connection:
        is_dataset = connection.scalar(sa.select(datasets.c.id).filter_by(id=record_id))
        status = connection.scalar(sa.select(jobs.c.status).filter_by(id=record_id))
        if is_dataset or status in ACTIVE:
            return
        wanted = set(connection.scalars(sa.select(artifacts.c.path).filter_by(job_id=record_id)))
        written = sa.select(garbage.c.record_id).filter_by(task_id=record_id)
        is_abandoned = status is None and connection.scalar(written.limit(1))
    backend.files.clear(record_id, keep=wanted)
    if is_abandoned:
        with backend.db.write() as connection:  # after which they can no longer be unmarked
            connection.execute(garbage.update().filter_by(task_id=record_id).values(due_at=0))
            folders = connection.scalars(written).all()
        for folder in folders:
            backend.files.clear(folder)
