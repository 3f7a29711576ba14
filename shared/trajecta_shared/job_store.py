"""A job's life as its owner sees it: submit, read, cancel, erase."""

import dataclasses
import logging
from typing import Any, NamedTuple

import sqlalchemy as sa

from trajecta.analysis import Inputs, Spec, Step
from trajecta.errors import InputError, NotFoundError
from trajecta.io.dataset import Dataset
from trajecta.io.summary import Summary
from trajecta_shared import dataset_store, garbage, records, result_store
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.errors import ConflictError, Problem, QueueFullError
from trajecta_shared.records import Row
from trajecta_shared.tables import (
    ACTIVE,
    Status,
    artifacts,
    datasets,
    deliveries,
    examinations,
    inputs,
    jobs,
    steps,
)

logger = logging.getLogger(__name__)


@dataclasses.dataclass
class StoredInputs(Inputs):
    backend: Backend
    owner: str
    summaries: dict[str, Summary] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        settings = self.backend.settings
        self.memory, self.core_seconds = settings.job_memory, 3600 * settings.job_core_hours

    def dataset(self, reference: str) -> Dataset:
        self.summary(reference)  # which refuses another owner's
        return dataset_store.load(self.backend, reference)

    def summary(self, dataset: str) -> Summary:
        if dataset not in self.summaries:
            try:
                with self.backend.db.read() as connection:
                    row = records.find(connection, datasets, self.owner, dataset)
            except NotFoundError as error:
                raise InputError(str(error), field="dataset") from None
            self.summaries[dataset] = Summary.model_validate(row.summary)
        return self.summaries[dataset]

    def saved_model(self, job: str, model: str | None) -> Any:
        return result_store.kept(self.backend, self.owner, job).saved_model(model)


class Request(NamedTuple):
    """What comes with a spec. `key` is the hash of an Idempotency-Key, and `hash` the request's."""

    key: str | None = None
    hash: str | None = None
    webhook: str | None = None


def submit(
    backend: Backend, owner: str, spec: Spec, request: Request, data: Dataset | None = None
) -> Row:
    """Check the spec against its data and queue it. Once this returns, the job cannot be lost.

    `data` is treated as if it had come inside the spec.
    """
    if earlier := _repeated(backend, owner, request):
        return earlier
    with backend.db.read() as connection:
        check_queue(connection, backend, owner)
    job_id, inline_id = records.new_id(), records.new_id()
    known = StoredInputs(backend, owner)
    if inline := data or spec.take_inline_data():
        spec.dataset, known.summaries[inline_id] = inline_id, inline.summary
    spec.check(known)
    if inline:
        dataset_store.save_file(backend, inline_id, inline)

    keys = {"idempotency_key": request.key, "request_hash": request.hash}
    try:
        with backend.db.write() as connection:
            name = connection.scalar(sa.select(datasets.c.name).filter_by(id=spec.dataset))
            job = insert(
                connection,
                spec.first_step,
                id=job_id,
                owner=owner,
                spec=spec.model_dump(),
                file_name=name,
                **keys,
            )
            if inline:
                dataset_store.insert(connection, inline_id, inline, owner=owner, job_id=job_id)
            for dataset_id in set(spec.datasets()):
                connection.execute(inputs.insert().values(job_id=job_id, dataset_id=dataset_id))
            if request.webhook:
                connection.execute(deliveries.insert().values(job_id=job_id, url=request.webhook))
    except sa.exc.IntegrityError:  # a twin request won, or the dataset has just gone
        garbage.erase(backend, inline_id)
        if earlier := _repeated(backend, owner, request):
            return earlier
        raise InputError("There is no such dataset.", field="dataset") from None
    backend.waker.wake()
    return job


def check_queue(connection: sa.Connection, backend: Backend, owner: str) -> None:
    active = sa.select(sa.func.count()).where(jobs.c.status.in_(ACTIVE), jobs.c.owner == owner)
    if connection.execute(active).scalar_one() >= (most := backend.settings.max_queue):
        raise QueueFullError(f"{most} of your jobs are still waiting or running.")


def insert(connection: sa.Connection, first: Step, **values: Any) -> Row:
    values |= {"status": "queued", "created_at": Now(), "turn": Now()}
    job = connection.execute(jobs.insert().values(values).returning(jobs)).one()
    add_steps(connection, job.id, [first], is_part=False)
    return job


def _repeated(backend: Backend, owner: str, request: Request) -> Row | None:
    if request.key is None:
        return None
    with backend.db.read() as connection:
        query = jobs.select().where(jobs.c.owner == owner, jobs.c.idempotency_key == request.key)
        earlier = connection.execute(query).first()
    if earlier and earlier.request_hash != request.hash:
        raise InputError("This key was used for another request.", field="Idempotency-Key")
    return earlier


def add_steps(connection: sa.Connection, job_id: str, new: list[Step], is_part: bool) -> None:
    rows = [
        {
            "job_id": job_id,
            "step": dataclasses.asdict(step),
            "share": step.share,
            "is_part": is_part,
        }
        for step in new
    ]
    connection.execute(steps.insert(), rows)


def lock_active(connection: sa.Connection, job_id: str) -> Row | None:
    """Every change to a job or its steps starts here. One order of locks rules out deadlock."""
    query = jobs.select().where(jobs.c.id == job_id, jobs.c.status.in_(ACTIVE))
    return connection.execute(query.with_for_update()).first()


def end(
    connection: sa.Connection, job_id: str, status: Status, error: Problem | None = None
) -> None:
    """End a locked job. Its steps go, which tells any worker that holds one to stop."""
    values: dict[str, Any] = {"status": status, "stage": None, "finished_at": Now()}
    values |= {"progress": 1} if status == "succeeded" else {}
    values |= {"error": error and error.model_dump(), "then_step": None}
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(values))
    connection.execute(steps.delete().where(steps.c.job_id == job_id))
    connection.execute(inputs.delete().where(inputs.c.job_id == job_id))
    unwanted = ~artifacts.c.keep if status == "succeeded" else sa.true()
    connection.execute(artifacts.delete().where(artifacts.c.job_id == job_id, unwanted))
    connection.execute(deliveries.update().filter_by(job_id=job_id).values(due_at=Now()))
    garbage.mark(connection, job_id)
    logger.info("Job ended", extra={"fields": {"job_id": job_id, "status": status}})


def get(backend: Backend, owner: str, job_id: str) -> Row:
    with backend.db.read() as connection:
        return records.find(connection, jobs, owner, job_id)


def cancel(backend: Backend, owner: str, job_id: str) -> Row:
    with backend.db.write() as connection:
        records.find(connection, jobs, owner, job_id)
        if lock_active(connection, job_id):
            end(connection, job_id, "cancelled")
        job = records.find(connection, jobs, owner, job_id)
    if job.status != "cancelled":
        raise ConflictError(f"The job has already {job.status}.")
    garbage.tidy(backend, job_id)
    return job


def delete(backend: Backend, owner: str, job_id: str) -> None:
    """With its inline data, and the jobs that examined its models."""
    try:
        with backend.db.write() as connection:
            records.find(connection, jobs, owner, job_id)
            connection.execute(jobs.select().filter_by(id=job_id).with_for_update())
            examining = sa.select(examinations.c.job_id).filter_by(parent_id=job_id)
            going, ended = [*connection.scalars(examining), job_id], []
            inline = connection.scalars(sa.select(datasets.c.id).filter_by(job_id=job_id)).all()
            for each in going:
                if lock_active(connection, each):
                    end(connection, each, "cancelled")
                else:
                    ended.append(each)
                connection.execute(jobs.delete().filter_by(id=each))
            for record_id in (*going, *inline):
                garbage.mark(connection, record_id)
    except sa.exc.IntegrityError:
        raise ConflictError("A job that has not ended needs this job's data.") from None
    for each in going:
        garbage.tidy(backend, each)
    # An active job stays marked, since its worker may yet write and then be killed.
    garbage.erase(backend, *inline, *ended)
