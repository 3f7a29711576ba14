"""A step's life: claimed under a lease, then finished, handed back or lost.

A claim is good only while its attempt is the step's current one, so a worker that was frozen or
cut off can change nothing when it comes back.
"""

import dataclasses
import os
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from trajecta.analysis import Result, Split, Step
from trajecta_shared import garbage, job_store
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.errors import Problem
from trajecta_shared.records import Row
from trajecta_shared.tables import artifacts, jobs, results, steps, workers

MAX_LOSSES = 3
# A second of work puts a job this many seconds back in the queue. A small job thus overtakes a
# big one between two of its steps, and the big one still gets its turn.
DELAY_PER_SECOND_WORKED = 4

Outcome = Split | Result | Problem | None  # None is the outcome of a part

_RUNNING = steps.c.state == "running"
_READY = steps.c.state == "ready"
_UNLEASED = {"lease_until": None, "worker": None, "process": None}


@dataclass(frozen=True)
class Claim:
    job_id: str
    owner: str
    spec: dict[str, Any]
    step_id: int
    attempt: int
    step: Step
    is_part: bool
    rivals: int  # the other steps that may want this worker's threads

    @property
    def is_current(self) -> sa.ColumnElement[bool]:
        return sa.and_(steps.c.id == self.step_id, steps.c.attempt == self.attempt, _RUNNING)


def claim(backend: Backend, worker: str) -> Claim | None:
    """Take the ready step whose job's turn it is, if any, unless the worker is stopping."""
    may_work = ~sa.exists().where(workers.c.id == worker, workers.c.stopping)
    # Asked from the small table: a join would let the planner walk every job ever stored.
    turn = sa.select(jobs.c.turn).where(jobs.c.id == steps.c.job_id).scalar_subquery()
    first = sa.select(steps.c.job_id).where(_READY, may_work).order_by(turn, steps.c.id).limit(1)
    while True:
        with backend.db.write() as connection:
            if (job_id := connection.scalar(first)) is None:
                return None
            job = job_store.lock_active(connection, job_id)
            oldest = sa.select(sa.func.min(steps.c.id)).where(_READY, steps.c.job_id == job_id)
            lease = {"lease_until": Now() + backend.settings.lease_seconds, "process": os.getpid()}
            taken = connection.execute(
                steps.update()
                .where(steps.c.id == connection.scalar(oldest), _READY)
                .values(state="running", attempt=steps.c.attempt + 1, worker=worker, **lease)
                .returning(steps)
            ).first()
            if job is None or taken is None:
                continue  # another worker was quicker
            step = Step(**taken.step)
            started = sa.func.coalesce(jobs.c.started_at, Now())
            _update_job(connection, job_id, status="running", stage=step.stage, started_at=started)
            wanting = sa.select(sa.func.count()).where(_READY | (steps.c.worker == worker))
            rivals = connection.execute(wanting).scalar_one() - 1
        return Claim(
            job_id, job.owner, job.spec, taken.id, taken.attempt, step, taken.is_part, rivals
        )


def renew(backend: Backend, held: Claim, progress: float) -> bool:
    """Extend the lease and record progress. False means that the step is no longer ours."""
    with backend.db.write() as connection:
        lease_until = Now() + backend.settings.lease_seconds
        return _change(connection, held, lease_until=lease_until, progress=progress) is not None


def finish(
    backend: Backend,
    held: Claim,
    outcome: Outcome,
    saved: list[dict[str, Any]],
    seconds: float,
) -> bool:
    """Record the step's files and what follows from it. False if the step is no longer ours."""
    text = outcome.model_dump_json() if isinstance(outcome, Result) else None
    with backend.db.write() as connection:
        if (job := _change(connection, held, state="done", progress=1, **_UNLEASED)) is None:
            return False
        if saved:
            connection.execute(artifacts.insert().values(job_id=job.id), saved)
        _update_job(connection, job.id, turn=jobs.c.turn + DELAY_PER_SECOND_WORKED * seconds)
        if isinstance(outcome, Problem):
            job_store.end(connection, job.id, "failed", outcome)
        elif isinstance(outcome, Result):
            connection.execute(results.insert().values(job_id=job.id, json=text))
            _update_job(connection, job.id, verdict=outcome.verdict)
            job_store.end(connection, job.id, "succeeded")
        elif isinstance(outcome, Split):
            then = dataclasses.asdict(outcome.then)
            _update_job(connection, job.id, parts_left=len(outcome.parts), then_step=then)
            next_steps = outcome.parts or [outcome.then]
            job_store.add_steps(connection, job.id, next_steps, is_part=bool(outcome.parts))
        elif _update_job(connection, job.id, parts_left=jobs.c.parts_left - 1) == 0:
            job_store.add_steps(connection, job.id, [Step(**job.then_step)], is_part=False)
    return True


def hand_back(backend: Backend, worker: str) -> int:
    """A planned stop: the worker's steps become ready again, at no cost to them."""
    with backend.db.write() as connection:
        connection.execute(workers.update().where(workers.c.id == worker).values(stopping=True))
    return _release(backend, steps.c.worker == worker, is_loss=False)


def give_up(backend: Backend, held: Claim) -> None:
    """The step cannot go on for now, through no fault of its own."""
    _release(backend, held.is_current, is_loss=False)


def release_lost(backend: Backend, lost: sa.ColumnElement[bool]) -> int:
    """Free the running steps that match. Each loses one of its attempts."""
    return _release(backend, lost, is_loss=True)


def _release(backend: Backend, which: sa.ColumnElement[bool], is_loss: bool) -> int:
    with backend.db.read() as connection:
        found = connection.execute(
            sa.select(steps.c.id, steps.c.job_id).where(_RUNNING, which)
        ).all()
    for step_id, job_id in found:
        with backend.db.write() as connection:
            job_store.lock_active(connection, job_id)
            losses = connection.scalar(
                steps.update()
                .where(steps.c.id == step_id, _RUNNING, which)
                .values(state="ready", losses=steps.c.losses + int(is_loss), **_UNLEASED)
                .returning(steps.c.losses)
            )
            if losses is not None and losses >= MAX_LOSSES:
                detail = f"The job lost its worker {losses} times. It may need more memory."
                job_store.end(connection, job_id, "failed", Problem.of(500, detail))
        garbage.tidy(backend, job_id)
    backend.waker.wake(len(found))
    return len(found)


def _change(connection: sa.Connection, held: Claim, **values: Any) -> Row | None:
    """Change the step if the claim still holds, and return its locked job."""
    job = job_store.lock_active(connection, held.job_id)
    if (
        not job
        or not connection.execute(steps.update().where(held.is_current).values(values)).rowcount
    ):
        return None
    total = sa.select(sa.func.sum(steps.c.share * steps.c.progress)).filter_by(job_id=job.id)
    if (progress := min(connection.execute(total).scalar_one(), 0.99)) > job.progress:
        _update_job(connection, job.id, progress=progress)
    return job


def _update_job(connection: sa.Connection, job_id: str, **values: Any) -> int:
    """Returns the number of parts left."""
    query = jobs.update().where(jobs.c.id == job_id).values(values).returning(jobs.c.parts_left)
    return int(connection.execute(query).scalar_one())
