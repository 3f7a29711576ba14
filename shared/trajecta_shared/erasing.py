"""Erasing jobs and datasets. The rows go first, and leave a mark until the files have gone too."""

from collections.abc import Callable

import sqlalchemy as sa

from trajecta_shared import garbage, job_states, records
from trajecta_shared.backend import Backend
from trajecta_shared.errors import ConflictError, Problem, ProblemError
from trajecta_shared.tables import datasets, examinations, jobs
from trajecta_shared.tables import garbage as marks

UNFINISHED = (
    "The file store did not remove the files, so the data is not erased yet. The service keeps "
    "trying. Repeat this request until it answers 204 or 404."
)


def erase_job(backend: Backend, owner: str, job_id: str) -> None:
    """With its inline data, and the jobs that examined its models."""

    def delete_rows(connection: sa.Connection) -> list[str]:
        connection.execute(sa.select(jobs.c.id).filter_by(id=job_id).with_for_update())
        examining = sa.select(examinations.c.job_id).filter_by(parent_id=job_id)
        inline = connection.scalars(sa.select(datasets.c.id).filter_by(job_id=job_id)).all()
        return [*_delete_jobs(connection, [*connection.scalars(examining), job_id]), *inline]

    needed = "A job that has not ended needs this job's model or data."
    _erase(backend, jobs, owner, job_id, delete_rows, needed)


def erase_dataset(backend: Backend, owner: str, dataset_id: str) -> None:
    def delete_rows(connection: sa.Connection) -> list[str]:
        connection.execute(datasets.delete().filter_by(id=dataset_id))
        return [dataset_id]

    needed = "A job that has not ended needs this dataset."
    _erase(backend, datasets, owner, dataset_id, delete_rows, needed)


def _erase(
    backend: Backend,
    table: sa.Table,
    owner: str,
    record_id: str,
    delete_rows: Callable[[sa.Connection], list[str]],
    needed: str,
) -> None:
    """`delete_rows` returns the folders that it has made useless."""
    erasure = f"{owner}/{table.name}/{record_id}" if records.is_id(record_id) else ""
    unfinished = marks.select().filter_by(erasure=erasure)
    with backend.db.reserve.lent():
        try:
            with backend.db.write() as connection:
                if not connection.execute(unfinished).first():  # or else this is a second try
                    records.find(connection, table, owner, record_id)
                    folders = delete_rows(connection)
                    folders += _delete_jobs(connection, _tasks_on(connection, owner, folders))
                    for folder in folders:
                        garbage.mark(connection, folder, erasure=erasure)
                left = connection.execute(unfinished).all()
        except sa.exc.IntegrityError:
            raise ConflictError(needed) from None
        if not garbage.remove_marked(backend, left):
            raise ProblemError(Problem.of(503, UNFINISHED))


def _tasks_on(connection: sa.Connection, owner: str, record_ids: list[str]) -> list[str]:
    """A table that is being downloaded is a copy of the data too."""
    tasks = sa.select(jobs.c.id, jobs.c.owner, jobs.c.spec).where(jobs.c.wanted_until > 0)
    found = connection.execute(tasks).all()
    return [t.id for t in found if t.owner == owner and set(t.spec["reads"]) & set(record_ids)]


def _delete_jobs(connection: sa.Connection, job_ids: list[str]) -> list[str]:
    for job_id in job_ids:
        if job_states.lock_active(connection, job_id):
            job_states.end(connection, job_id, "cancelled")  # whose mark catches a late writer
        connection.execute(jobs.delete().filter_by(id=job_id))
    return job_ids
