"""A job's life as its owner sees it: submit, read, cancel."""

import dataclasses
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from trajecta.analysis import Inputs, Spec
from trajecta.errors import InputError, NotFoundError
from trajecta.io.dataset import Dataset
from trajecta.io.summary import Summary
from trajecta.steps import Step
from trajecta_shared import dataset_store, garbage, job_states, records, result_store
from trajecta_shared.backend import Backend
from trajecta_shared.errors import ConflictError, QueueFullError
from trajecta_shared.records import Row
from trajecta_shared.tables import ACTIVE, datasets, deliveries, inputs, jobs, model_inputs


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


class Checked(BaseModel):
    """A job that only needs its rows."""

    spec: dict[str, Any]
    first_step: Step
    datasets: list[str]
    jobs: list[str]
    inline: dataset_store.Saved | None
    seconds: float
    memory: float


def check(
    backend: Backend, owner: str, spec: Spec, task_id: str, data: Dataset | None = None
) -> Checked:
    """Check the spec against its data, and store any that came inside it, or as `data`."""
    with backend.db.read() as connection:
        check_queue(connection, backend, owner)
    known, inline_id = StoredInputs(backend, owner), records.new_id()
    if inline := data or spec.take_inline_data():
        spec.dataset, known.summaries[inline_id] = inline_id, inline.summary
    spec.check(known)
    loaded = sum(known.summary(each).memory for each in spec.datasets())
    loaded += sum(result_store.size(backend, owner, each) for each in spec.jobs())
    return Checked(
        spec=spec.model_dump(),
        first_step=spec.first_step,
        datasets=list(set(spec.datasets())),
        jobs=spec.jobs(),
        inline=dataset_store.save(backend, inline_id, inline, task_id) if inline else None,
        seconds=known.estimated_seconds,
        memory=known.estimated_bytes + loaded,
    )


def submit(backend: Backend, owner: str, checked: Checked, request: Request) -> Row:
    """Once this returns, the job cannot be lost."""
    values: dict[str, Any] = checked.model_dump(include={"spec", "seconds", "memory"})
    values |= {"owner": owner, "idempotency_key": request.key, "request_hash": request.hash}
    named = sa.select(datasets.c.name).filter_by(id=checked.spec["dataset"])
    try:
        with backend.db.write() as connection:
            values |= {"id": records.new_id(), "file_name": connection.scalar(named)}
            job = job_states.insert(connection, checked.first_step, **values)
            if checked.inline:
                dataset_store.insert(connection, checked.inline, owner=owner, job_id=job.id)
            for dataset_id in checked.datasets:
                connection.execute(inputs.insert().values(job_id=job.id, dataset_id=dataset_id))
            for source_id in checked.jobs:
                connection.execute(model_inputs.insert().values(job_id=job.id, source_id=source_id))
            if request.webhook:
                connection.execute(deliveries.insert().values(job_id=job.id, url=request.webhook))
    except sa.exc.IntegrityError:  # a twin request won, or an input has just gone
        if checked.inline:
            garbage.tidy(backend, checked.inline.id)
        if earlier := repeated(backend, owner, request):
            return earlier
        raise InputError("The dataset or the job that this one needs has been erased.") from None
    backend.waker.wake()
    return job


def check_queue(connection: sa.Connection, backend: Backend, owner: str) -> None:
    active = sa.select(sa.func.count()).where(jobs.c.status.in_(ACTIVE), jobs.c.owner == owner)
    active = active.where(jobs.c.wanted_until.is_(None))
    if connection.execute(active).scalar_one() >= (most := backend.settings.max_queue):
        raise QueueFullError(f"{most} of your jobs are still waiting or running.")


def repeated(backend: Backend, owner: str, request: Request) -> Row | None:
    if request.key is None:
        return None
    with backend.db.read() as connection:
        query = jobs.select().where(jobs.c.owner == owner, jobs.c.idempotency_key == request.key)
        earlier = connection.execute(query).first()
    if earlier and earlier.request_hash != request.hash:
        raise InputError("This key was used for another request.", field="Idempotency-Key")
    return earlier


def get(backend: Backend, owner: str, job_id: str) -> Row:
    with backend.db.read() as connection:
        return records.find(connection, jobs, owner, job_id)


def cancel(backend: Backend, owner: str, job_id: str) -> Row:
    with backend.db.reserve.lent(), backend.db.write() as connection:
        records.find(connection, jobs, owner, job_id)
        if job_states.lock_active(connection, job_id):
            job_states.end(connection, job_id, "cancelled")
        job = records.find(connection, jobs, owner, job_id)
    if job.status != "cancelled":
        raise ConflictError(f"The job has already {job.status}.")
    garbage.tidy(backend, job_id)
    return job
