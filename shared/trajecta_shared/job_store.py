"""A job's life as its owner sees it: submit, read, cancel, erase."""

import dataclasses
import functools
import json
from typing import Any

import sqlalchemy as sa

from trajecta.analysis import Inputs, Result, Spec, Step
from trajecta.errors import InputError, NotFoundError
from trajecta.registry import parse_result
from trajecta.tables.summary import Summary
from trajecta_shared import dataset_store, records
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.errors import ConflictError, Problem
from trajecta_shared.records import Row
from trajecta_shared.tables import ACTIVE, Status, artifacts, datasets, inputs, jobs, results, steps


def folder(job_id: str) -> str:
    return f"jobs/{job_id}"


@dataclasses.dataclass
class _StoredInputs(Inputs):
    backend: Backend
    owner: str
    memory: int
    summaries: dict[str, Summary]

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
        return result(self.backend, self.owner, job).saved_model(model)


def submit(
    backend: Backend, owner: str, spec: Spec, key: str | None, request_hash: str | None
) -> Row:
    """Check the spec against its data and queue it. Once this returns, the job cannot be lost."""
    if earlier := _repeated(backend, owner, key, request_hash):
        return earlier
    job_id, inline_id = records.new_id(), records.new_id()
    known = _StoredInputs(backend, owner, backend.settings.job_memory, {})
    if inline := spec.take_inline_data():
        spec.dataset, known.summaries[inline_id] = inline_id, inline.summary
    spec.check(known)
    if inline:
        dataset_store.save_file(backend, inline_id, inline)

    values: dict[str, Any] = {"id": job_id, "owner": owner, "status": "queued"}
    values |= {"created_at": Now(), "turn": Now()}
    values |= {"spec": spec.model_dump(), "idempotency_key": key, "request_hash": request_hash}
    try:
        with backend.db.write() as connection:
            job = connection.execute(jobs.insert().values(values).returning(jobs)).one()
            if inline:
                dataset_store.insert(connection, inline_id, inline, owner=owner, job_id=job_id)
            for dataset_id in set(spec.datasets()):
                connection.execute(inputs.insert().values(job_id=job_id, dataset_id=dataset_id))
            add_steps(connection, job_id, [spec.first_step], is_part=False)
    except sa.exc.IntegrityError:  # a twin request won, or the dataset has just gone
        backend.files.remove(dataset_store.folder(inline_id))
        if earlier := _repeated(backend, owner, key, request_hash):
            return earlier
        raise InputError("There is no such dataset.", field="dataset") from None
    backend.waker.wake()
    return job


def _repeated(
    backend: Backend, owner: str, key: str | None, request_hash: str | None
) -> Row | None:
    if key is None:
        return None
    with backend.db.read() as connection:
        query = jobs.select().where(jobs.c.owner == owner, jobs.c.idempotency_key == key)
        earlier = connection.execute(query).first()
    if earlier and earlier.request_hash != request_hash:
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


def tidy(backend: Backend, job_id: str) -> None:
    """Remove the files of an ended or erased job that no row refers to."""
    with backend.db.read() as connection:
        if connection.scalar(sa.select(jobs.c.status).where(jobs.c.id == job_id)) in ACTIVE:
            return
        wanted = set(connection.scalars(sa.select(artifacts.c.path).filter_by(job_id=job_id)))
    present = {f"{folder(job_id)}/{name}" for name in backend.files.names(folder(job_id))}
    backend.files.remove(*(present - wanted if wanted else [folder(job_id)]))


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
    tidy(backend, job_id)
    return job


def delete(backend: Backend, owner: str, job_id: str) -> None:
    try:
        with backend.db.write() as connection:
            records.find(connection, jobs, owner, job_id)
            if lock_active(connection, job_id):
                end(connection, job_id, "cancelled")
            inline = connection.scalars(sa.select(datasets.c.id).filter_by(job_id=job_id)).all()
            connection.execute(jobs.delete().where(jobs.c.id == job_id))
    except sa.exc.IntegrityError:
        raise ConflictError("A job that has not ended needs this job's data.") from None
    backend.files.remove(folder(job_id), *map(dataset_store.folder, inline))


def artifact_path(backend: Backend, job_id: str, name: str) -> str:
    with backend.db.read() as connection:
        path = connection.scalar(sa.select(artifacts.c.path).filter_by(job_id=job_id, name=name))
    if path is None:
        raise NotFoundError("There is no such job.")  # it was erased a moment ago
    return str(path)


def result_json(backend: Backend, owner: str, job_id: str) -> str:
    with backend.db.read() as connection:
        job = records.find(connection, jobs, owner, job_id)
        stored = connection.scalar(sa.select(results.c.json).filter_by(job_id=job_id))
    if stored is None:
        raise ConflictError(f"There is no result: the job's status is {job.status}.")
    return str(stored)


def result(backend: Backend, owner: str, job_id: str) -> Result:
    @functools.cache
    def load(name: str) -> Any:
        return backend.files.load(artifact_path(backend, job_id, name))

    return parse_result(json.loads(result_json(backend, owner, job_id))).attach(load)
