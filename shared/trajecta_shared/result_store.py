"""Reading what a finished job has kept."""

import functools
import json
from typing import Any

import sqlalchemy as sa

from trajecta.analysis import Examine, Result
from trajecta.artifact import Artifact
from trajecta.errors import NotFoundError
from trajecta.registry import parse_result
from trajecta_shared import derived_store, records
from trajecta_shared.backend import Backend
from trajecta_shared.errors import ConflictError
from trajecta_shared.tables import artifacts, examinations, jobs, results


def parent_of(connection: sa.Connection, job_id: str) -> str | None:
    """The job whose model this one examines."""
    query = sa.select(examinations.c.parent_id).filter_by(job_id=job_id)
    found: str | None = connection.scalar(query)
    return found


def artifact_path(backend: Backend, job_id: str, name: str) -> str:
    """The job's own, or else that of the job that it examines."""
    with backend.db.read() as connection:
        named = sa.select(artifacts.c.path).filter_by(name=name)
        path = connection.scalar(named.filter_by(job_id=job_id))
        path = path or connection.scalar(named.filter_by(job_id=parent_of(connection, job_id)))
    if path is None:
        raise NotFoundError("There is no such job.")  # it was erased a moment ago
    return str(path)


def as_json(backend: Backend, owner: str, job_id: str) -> str:
    with backend.db.read() as connection:
        job = records.find(connection, jobs, owner, job_id)
        stored = connection.scalar(sa.select(results.c.json).filter_by(job_id=job_id))
    if stored is None:
        raise ConflictError(f"There is no result: the job's status is {job.status}.")
    return str(stored)


def kept(backend: Backend, owner: str, job_id: str, examine: Examine | None = None) -> Result:
    @functools.cache
    def load(artifact: Artifact[Any]) -> Any:
        path = artifact_path(backend, job_id, artifact.name)
        return artifact.from_plain(backend.files.load(path))

    found = parse_result(json.loads(as_json(backend, owner, job_id)))
    with backend.db.read() as connection:
        holder = parent_of(connection, job_id) or job_id
    return found.attach(load, functools.partial(derived_store.once, backend, holder), examine)
