"""Whose turn it is: the order of the ready steps, across keys and jobs."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from trajecta_shared.leases import READY, RUNNING
from trajecta_shared.tables import ACTIVE, api_keys, jobs, steps

type Line = sa.Select[Any, Any, Any]

IS_TASK = jobs.c.wanted_until.is_not(None)


class Waiting(NamedTuple):
    job_id: str
    step_id: int
    memory: float | None  # not known for a job that an earlier version accepted


def first(connection: sa.Connection, line: Line) -> Waiting | None:
    job = connection.execute(line).first()
    return Waiting(*job) if job else None


def among(*conditions: sa.ColumnElement[bool]) -> Line:
    """Keys take turns, so that one with many jobs holds up no other. So do the jobs of a key.

    Building this query takes far longer than running it, so keep it.
    """
    oldest = sa.select(sa.func.min(steps.c.id)).where(steps.c.job_id == jobs.c.id, READY)
    others = jobs.alias()
    owner_of_step = sa.select(others.c.owner).where(others.c.id == steps.c.job_id)
    running = sa.select(sa.func.count()).select_from(steps)
    running = running.where(RUNNING, owner_of_step.scalar_subquery() == jobs.c.owner)
    served = sa.select(api_keys.c.served_at).where(api_keys.c.name == jobs.c.owner)
    last_served = sa.func.coalesce(served.scalar_subquery(), 0)
    return (
        sa.select(jobs.c.id, step_id := oldest.scalar_subquery(), jobs.c.memory)
        .where(jobs.c.status.in_(ACTIVE), step_id.is_not(None), *conditions)
        .order_by(running.scalar_subquery(), last_served, jobs.c.turn)
        .limit(1)
    )


def length(connection: sa.Connection, most: int) -> int:
    """How many steps are ready, up to `most`."""
    return len(connection.scalars(sa.select(steps.c.id).where(READY).limit(most)).all())
