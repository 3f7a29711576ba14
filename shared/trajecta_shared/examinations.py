"""The verdict and survival of a model that was not selected: worked out on request, and kept.

That is a job like any other, so it cannot be lost either, and the API does none of the work.
"""

import contextlib
import functools

import sqlalchemy as sa

from trajecta.analysis import Result
from trajecta.registry import parse_spec
from trajecta.steps import Step
from trajecta_shared import erasing, job_states, job_store, records, result_store
from trajecta_shared.backend import Backend
from trajecta_shared.errors import ConflictError, Problem, ProblemError
from trajecta_shared.records import Row
from trajecta_shared.tables import ACTIVE, datasets, examinations, inputs, jobs

IS_EXAMINATION = sa.exists().where(examinations.c.job_id == jobs.c.id)
PENDING = Problem.of(202, "A worker has been asked, and has not finished yet.")


def result(backend: Backend, owner: str, job_id: str) -> Result:
    """One whose other models can be asked for. Until they are ready, that raises PENDING."""
    examine = functools.partial(_examined, backend, owner, job_id)
    return result_store.kept(backend, owner, job_id, examine)


def find(backend: Backend, parent_id: str, model: str) -> Row | None:
    """The job that examines this model, if one has been asked for."""
    asked = jobs.join(examinations, examinations.c.job_id == jobs.c.id)
    query = sa.select(jobs).select_from(asked)
    query = query.where(examinations.c.parent_id == parent_id, examinations.c.model == model)
    with backend.db.read() as connection:
        return connection.execute(query).first()


def _examined(backend: Backend, owner: str, parent_id: str, model: str, step: Step) -> Result:
    while not (job := find(backend, parent_id, model)):
        with contextlib.suppress(sa.exc.IntegrityError):  # a twin was first, or a dataset has gone
            _submit(backend, owner, parent_id, model, step)
    if job.status in ACTIVE:
        raise ProblemError(PENDING)
    if job.status != "succeeded":
        erasing.erase_job(backend, owner, job.id)  # so that the next request tries again
        raise ConflictError(
            f"Model {model} could not be examined. {(job.error or {}).get('detail', '')}"
        )
    return result_store.kept(backend, owner, job.id)


def _submit(backend: Backend, owner: str, parent_id: str, model: str, step: Step) -> None:
    with backend.db.write() as connection:
        connection.execute(jobs.select().filter_by(id=parent_id).with_for_update())
        parent = records.find(connection, jobs, owner, parent_id)
        job_store.check_queue(connection, backend, owner)
        same = {name: getattr(parent, name) for name in ("owner", "spec", "seconds", "memory")}
        job = job_states.insert(connection, step, id=records.new_id(), **same)
        connection.execute(
            examinations.insert().values(job_id=job.id, parent_id=parent_id, model=model)
        )
        named = parse_spec(parent.spec).datasets()
        still_there = sa.select(datasets.c.id).where(datasets.c.id.in_(named))
        for dataset_id in connection.scalars(still_there).all():
            connection.execute(inputs.insert().values(job_id=job.id, dataset_id=dataset_id))
    backend.waker.wake()
