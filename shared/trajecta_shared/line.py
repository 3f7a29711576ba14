"""Whose turn it is: the order of the ready steps, across keys and jobs."""

from typing import NamedTuple

import sqlalchemy as sa

from trajecta_shared.leases import READY, RUNNING
from trajecta_shared.tables import ACTIVE, api_keys, jobs, steps

IS_TASK = jobs.c.wanted_until.is_not(None)


class Waiting(NamedTuple):
    job_id: str
    step_id: int
    memory: float | None  # not known for a job that an earlier version accepted


def first(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Waiting | None:
    """Keys take turns, so that one with many jobs holds up no other. So do the jobs of a key."""
    oldest = sa.select(sa.func.min(steps.c.id)).where(steps.c.job_id == jobs.c.id, READY)
    others = jobs.alias()
    owner_of_step = sa.select(others.c.owner).where(others.c.id == steps.c.job_id)
    running = sa.select(sa.func.count()).select_from(steps)
    running = running.where(RUNNING, owner_of_step.scalar_subquery() == jobs.c.owner)
    served = sa.select(api_keys.c.served_at).where(api_keys.c.name == jobs.c.owner)
    job = connection.execute(
        sa.select(jobs.c.id, step_id := oldest.scalar_subquery(), jobs.c.memory)
        .where(jobs.c.status.in_(ACTIVE), step_id.is_not(None), *conditions)
        .order_by(
            running.scalar_subquery(), sa.func.coalesce(served.scalar_subquery(), 0), jobs.c.turn
        )
        .limit(1)
    ).first()
    return Waiting(*job) if job else None


def length(connection: sa.Connection, most: int) -> int:
    """How many steps are ready, up to `most`."""
    return len(connection.scalars(sa.select(steps.c.id).where(READY).limit(most)).all())
