"""Reading what a finished job has kept."""

import functools
import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from trajecta.analysis import Examine, Result
from trajecta.artifact import Artifact
from trajecta.errors import NotFoundError
from trajecta.registry import parse_result
from trajecta_shared import derived_store, records
from trajecta_shared.artifacts import Stored
from trajecta_shared.backend import Backend
from trajecta_shared.errors import ConflictError, DamagedError
from trajecta_shared.tables import artifacts, examinations, jobs, results

_STORED = artifacts.c.path, artifacts.c.size, artifacts.c.checksum


def parent_of(connection: sa.Connection, job_id: str) -> str | None:
    """The job whose model this one examines."""
    query = sa.select(examinations.c.parent_id).filter_by(job_id=job_id)
    found: str | None = connection.scalar(query)
    return found


def stored(backend: Backend, job_id: str, name: str) -> Stored:
    """The job's own artifact, or else that of the job that it examines."""
    with backend.db.read() as connection:
        named = sa.select(*_STORED).filter_by(name=name)
        row = connection.execute(named.filter_by(job_id=job_id)).first()
        if row is None and (parent_id := parent_of(connection, job_id)):
            row = connection.execute(named.filter_by(job_id=parent_id)).first()
    if row is None:
        raise NotFoundError("There is no such job.")  # it was erased a moment ago
    return Stored(*row)


def read[Value](backend: Backend, job_id: str, name: str, how: Callable[[Stored], Value]) -> Value:
    """`how` is the file store's `load` or `open`."""
    try:
        return how(stored(backend, job_id, name))
    except DamagedError:
        stored(backend, job_id, name)  # which says so if the job has just been erased
        raise


def size(backend: Backend, owner: str, job_id: str) -> int:
    """Of all that a finished job's tables and reports may be built from, in bytes."""
    own = sa.select(jobs.c.id).filter_by(id=job_id, owner=owner).scalar_subquery()
    text = sa.select(sa.func.length(results.c.json)).filter_by(job_id=own)
    kept = artifacts.c.job_id == own, artifacts.c.keep, ~artifacts.c.name.startswith("distances")
    with backend.db.read() as connection:
        if not records.is_id(job_id) or (length := connection.scalar(text)) is None:
            return 0
        files = connection.execute(sa.select(*_STORED).where(*kept)).all()
    return int(length) + sum(backend.files.size(Stored(*each)) for each in files)


def as_json(backend: Backend, owner: str, job_id: str) -> str:
    with backend.db.read() as connection:
        job = records.find(connection, jobs, owner, job_id)
        text = connection.scalar(sa.select(results.c.json).filter_by(job_id=job_id))
    if text is None:
        raise ConflictError(f"There is no result: the job's status is {job.status}.")
    return str(text)


def kept(backend: Backend, owner: str, job_id: str, examine: Examine | None = None) -> Result:
    @functools.cache
    def load(artifact: Artifact[Any]) -> Any:
        return artifact.from_plain(read(backend, job_id, artifact.name, backend.files.load))

    found = parse_result(json.loads(as_json(backend, owner, job_id)))
    with backend.db.read() as connection:
        holder = parent_of(connection, job_id) or job_id
    return found.attach(load, functools.partial(derived_store.once, backend, holder), examine)
