"""Handing a task to the workers, as a job of one step that is never listed.

It lasts only while its request does: the API keeps renewing it, and erases it in the end.
"""

from collections.abc import Collection
from typing import IO

import sqlalchemy as sa

from trajecta.steps import Step
from trajecta_shared import garbage, job_states, records
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.tables import artifacts, jobs
from trajecta_shared.tasks import Task

BODY, ANSWER = "body", "answer"  # its artifacts
BYTES_A_SECOND = 1e8  # that a task works through


def submit(backend: Backend, task: Task, memory: int, body: IO[bytes]) -> records.Row:
    garbage.new_folder(backend, task.id)
    try:
        stored = backend.files.save(f"{task.id}/{BODY}", body)
    except BaseException:
        garbage.tidy(backend, task.id)
        raise
    with backend.db.write() as connection:
        job = job_states.insert(
            connection,
            Step(kind := type(task).__name__, kind, 1, task.model_dump()),
            id=task.id,
            owner=task.owner,
            spec={"reads": task.reads()},
            memory=memory,
            seconds=memory / BYTES_A_SECOND,
            wanted_until=_next_lease(backend),
        )
        garbage.unmark(connection, task.id)
        row = {"job_id": task.id, "name": BODY, "keep": False, **stored._asdict()}
        connection.execute(artifacts.insert().values(row))
    backend.waker.wake()
    return job


def renew(backend: Backend, task_ids: Collection[str]) -> None:
    for task_id in task_ids:
        with backend.db.write() as connection:
            renewed = jobs.update().values(wanted_until=_next_lease(backend))
            connection.execute(renewed.filter_by(id=task_id))


def _next_lease(backend: Backend) -> sa.ColumnElement[float]:
    return Now() + 3 * backend.settings.lease_seconds
