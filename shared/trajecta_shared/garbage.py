"""Removing files that no row refers to.

A folder is marked in the same transaction that makes its files useless, so a crash only delays the
removal. Nothing else is ever removed: a service that is pointed at the wrong database, or at an
older backup, leaves the files alone.
"""

import sqlalchemy as sa

from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.tables import ACTIVE, artifacts, datasets, garbage, jobs

LATE_WRITER_SECONDS = 60  # by then a worker that was still running has stopped
UPLOAD_SECONDS = 3600


def mark(connection: sa.Connection, record_id: str, seconds: float = LATE_WRITER_SECONDS) -> None:
    connection.execute(garbage.insert().values(record_id=record_id, due_at=Now() + seconds))


def unmark(connection: sa.Connection, record_id: str) -> None:
    connection.execute(garbage.delete().filter_by(record_id=record_id))


def tidy(backend: Backend, record_id: str) -> None:
    """Remove what is useless in the folder of a job or a dataset, which is named by its id."""
    with backend.db.read() as connection:
        is_dataset = connection.scalar(sa.select(datasets.c.id).filter_by(id=record_id))
        if (
            is_dataset
            or connection.scalar(sa.select(jobs.c.status).filter_by(id=record_id)) in ACTIVE
        ):
            return
        wanted = set(connection.scalars(sa.select(artifacts.c.path).filter_by(job_id=record_id)))
    present = {f"{record_id}/{name}" for name in backend.files.names(record_id)}
    backend.files.remove(*(present - wanted if wanted else [record_id]))


def erase(backend: Backend, *record_ids: str) -> None:
    """Finish off records whose rows are gone and that nobody is writing to."""
    for record_id in record_ids:
        tidy(backend, record_id)
        with backend.db.write() as connection:
            unmark(connection, record_id)
    backend.db.drop_history()


def sweep(backend: Backend) -> None:
    with backend.db.read() as connection:
        due = connection.execute(garbage.select().where(garbage.c.due_at <= Now())).all()
    for number, record_id, _ in due:
        tidy(backend, record_id)
        with backend.db.write() as connection:
            connection.execute(garbage.delete().filter_by(number=number))
    if due:
        backend.db.drop_history()
