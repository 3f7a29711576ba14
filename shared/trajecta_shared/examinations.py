"""The verdict and survival of a model that was not selected: worked out on request, and kept.

That is a job like any other, so it cannot be lost either, and the API does none of the work.
"""

import contextlib
import functools

import sqlalchemy as sa

from trajecta.analysis import Result, Step
from trajecta.registry import parse_spec
from trajecta_shared import job_store, records, result_store
from trajecta_shared.backend import Backend
from trajecta_shared.errors import ConflictError
from trajecta_shared.records import Row
from trajecta_shared.tables import ACTIVE, datasets, examinations, inputs, jobs

IS_LISTED = ~sa.exists().where(examinations.c.job_id == jobs.c.id)


class PendingError(Exception):
    """A worker has been asked, and has not finished yet."""

    def __init__(self, job: Row) -> None:
        self.job = job


def result(backend: Backend, owner: str, job_id: str) -> Result:
    """One whose other models can be asked for. Until they are ready, that raises PendingError."""
    examine = functools.partial(_examined, backend, owner, job_id)
    return result_store.kept(backend, owner, job_id, examine)


def _examined(backend: Backend, owner: str, parent_id: str, model: str, step: Step) -> Result:
    asked = jobs.join(examinations, examinations.c.job_id == jobs.c.id)
    query = sa.select(jobs).select_from(asked)
    query = query.where(examinations.c.parent_id == parent_id, examinations.c.model == model)
    while True:
        with backend.db.read() as connection:
            if job := connection.execute(query).first():
                break
        with contextlib.suppress(sa.exc.IntegrityError):  # a twin was first, or a dataset has gone
            _submit(backend, owner, parent_id, model, step)
    if job.status in ACTIVE:
        raise PendingError(job)
    if job.status != "succeeded":
        job_store.delete(backend, owner, job.id)  # so that the next request tries again
        raise ConflictError(
            f"Model {model} could not be examined. {(job.error or {}).get('detail', '')}"
        )
    return result_store.kept(backend, owner, job.id)


def _submit(backend: Backend, owner: str, parent_id: str, model: str, step: Step) -> None:
    with backend.db.write() as connection:
        connection.execute(jobs.select().filter_by(id=parent_id).with_for_update())
        spec = records.find(connection, jobs, owner, parent_id).spec
        job_store.check_queue(connection, backend, owner)
        job = job_store.insert(connection, step, id=records.new_id(), owner=owner, spec=spec)
        connection.execute(
            examinations.insert().values(job_id=job.id, parent_id=parent_id, model=model)
        )
        still_there = sa.select(datasets.c.id).where(datasets.c.id.in_(parse_spec(spec).datasets()))
        for dataset_id in connection.scalars(still_there).all():
            connection.execute(inputs.insert().values(job_id=job.id, dataset_id=dataset_id))
    backend.waker.wake()
