"""The changes of a job's state. Each is part of its caller's transaction."""

import dataclasses
import logging
from typing import Any

import sqlalchemy as sa

from trajecta.steps import Step
from trajecta_shared import garbage
from trajecta_shared.database import Now
from trajecta_shared.errors import Problem
from trajecta_shared.records import Row
from trajecta_shared.tables import (
    ACTIVE,
    Status,
    artifacts,
    deliveries,
    inputs,
    jobs,
    model_inputs,
    steps,
)

logger = logging.getLogger(__name__)


def insert(connection: sa.Connection, first: Step, **values: Any) -> Row:
    values |= {"status": "queued", "created_at": Now(), "turn": Now()}
    job = connection.execute(jobs.insert().values(values).returning(jobs)).one()
    add_steps(connection, job.id, [first], is_part=False)
    return job


def add_steps(connection: sa.Connection, job_id: str, new: list[Step], is_part: bool) -> None:
    common = {"job_id": job_id, "is_part": is_part}
    rows = [common | {"step": dataclasses.asdict(step), "share": step.share} for step in new]
    connection.execute(steps.insert(), rows)


def lock_active(connection: sa.Connection, job_id: str) -> bool:
    """Every change to a job or its steps starts here. One order of locks rules out deadlock."""
    status = connection.scalar(sa.select(jobs.c.status).filter_by(id=job_id).with_for_update())
    return status in ACTIVE


def end(
    connection: sa.Connection, job_id: str, status: Status, error: Problem | None = None
) -> None:
    """End a locked job. Its steps go, which tells any worker that holds one to stop."""
    values: dict[str, Any] = {"status": status, "stage": None, "finished_at": Now()}
    values |= {"progress": 1} if status == "succeeded" else {}
    values |= {"error": error and error.model_dump(), "then_step": None}
    connection.execute(jobs.update().filter_by(id=job_id).values(values))
    for table in (steps, inputs, model_inputs):
        connection.execute(table.delete().filter_by(job_id=job_id))
    unwanted = ~artifacts.c.keep if status == "succeeded" else sa.true()
    connection.execute(artifacts.delete().where(artifacts.c.job_id == job_id, unwanted))
    connection.execute(deliveries.update().filter_by(job_id=job_id).values(due_at=Now()))
    garbage.mark(connection, job_id)
    logger.info("Job ended", extra={"fields": {"job_id": job_id, "status": status}})
