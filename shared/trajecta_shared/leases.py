"""A step's life: claimed under a lease, then finished, handed back or lost.

A claim is good only while its attempt is the step's current one, so a worker that was frozen or
cut off can change nothing when it comes back.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from trajecta.steps import Split, Step
from trajecta_shared import garbage, job_states
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.errors import Problem
from trajecta_shared.tables import api_keys, artifacts, jobs, results, steps

MAX_LOSSES = 3
TOO_OFTEN = Problem.of(500, f"The job lost its worker {MAX_LOSSES} times. It may need more memory.")
# A second of work puts a job this many seconds back in the queue. A small job thus overtakes a
# big one between two of its steps, and the big one still gets its turn.
DELAY_PER_SECOND_WORKED = 4

RUNNING = steps.c.state == "running"
READY = steps.c.state == "ready"
_UNLEASED = {"lease_until": None, "worker": None, "process": None}


class Success(NamedTuple):
    result: str | None = None  # as JSON; a task has none
    verdict: str | None = None


Outcome = Split | Success | Problem | None  # None is the outcome of a part


@dataclass(frozen=True)
class Claim:
    job_id: str
    owner: str
    spec: dict[str, Any]
    is_task: bool
    step_id: int
    attempt: int
    step: Step
    is_part: bool

    @property
    def is_current(self) -> sa.ColumnElement[bool]:
        return sa.and_(steps.c.id == self.step_id, steps.c.attempt == self.attempt, RUNNING)


def claim(backend: Backend, job_id: str, step_id: int, worker: str, process: int) -> Claim | None:
    """None if another worker was quicker."""
    lease = {"lease_until": Now() + backend.settings.lease_seconds, "process": process}
    with backend.db.write() as connection:
        job_states.lock_active(connection, job_id)
        taken = connection.execute(
            steps.update()
            .where(steps.c.id == step_id, READY)
            .values(state="running", attempt=steps.c.attempt + 1, worker=worker, **lease)
            .returning(steps)
        ).first()
        if taken is None:
            return None
        step, started = Step(**taken.step), sa.func.coalesce(jobs.c.started_at, Now())
        owner, spec, wanted_until = connection.execute(
            _update(job_id, status="running", stage=step.stage, started_at=started).returning(
                jobs.c.owner, jobs.c.spec, jobs.c.wanted_until
            )
        ).one()
        connection.execute(api_keys.update().filter_by(name=owner).values(served_at=Now()))
    is_task = wanted_until is not None
    return Claim(job_id, owner, spec, is_task, step_id, taken.attempt, step, taken.is_part)


def renew(backend: Backend, held: Claim, progress: float) -> bool:
    """Extend the lease and record progress. False means that the step is no longer ours."""
    with backend.db.write() as connection:
        lease_until = Now() + backend.settings.lease_seconds
        if is_ours := _change(connection, held, lease_until=lease_until, progress=progress):
            _update_progress(connection, held.job_id)
    return is_ours


def finish(
    backend: Backend, held: Claim, outcome: Outcome, saved: list[dict[str, Any]], seconds: float
) -> bool:
    """Record the step's files and what follows from it. False if the step is no longer ours."""
    job_id = held.job_id
    with backend.db.write() as connection:
        if not _change(connection, held, state="done", progress=1, **_UNLEASED):
            return False
        if saved:
            connection.execute(artifacts.insert().values(job_id=job_id), saved)
        _update_progress(
            connection,
            job_id,
            done=jobs.c.done + held.step.share,
            turn=jobs.c.turn + DELAY_PER_SECOND_WORKED * seconds,
        )
        if isinstance(outcome, Problem):
            job_states.end(connection, job_id, "failed", outcome)
        elif isinstance(outcome, Success):
            if outcome.result:
                connection.execute(results.insert().values(job_id=job_id, json=outcome.result))
                connection.execute(_update(job_id, verdict=outcome.verdict))
            job_states.end(connection, job_id, "succeeded")
        elif isinstance(outcome, Split):
            then = dataclasses.asdict(outcome.then)
            connection.execute(_update(job_id, parts_left=len(outcome.parts), then_step=then))
            next_steps = outcome.parts or [outcome.then]
            job_states.add_steps(connection, job_id, next_steps, is_part=bool(outcome.parts))
        else:
            counting = _update(job_id, parts_left=jobs.c.parts_left - 1)
            if connection.scalar(counting.returning(jobs.c.parts_left)) == 0:
                waiting = sa.select(jobs.c.then_step).filter_by(id=job_id)
                then = connection.execute(waiting).scalar_one()
                job_states.add_steps(connection, job_id, [Step(**then)], is_part=False)
    return True


def release(backend: Backend, which: sa.ColumnElement[bool], loss: Problem | None) -> int:
    """Make the running steps that match ready again.

    With a `loss`, each loses one of its attempts, and after the last its job fails with that.
    """
    with backend.db.read() as connection:
        found = connection.execute(
            sa.select(steps.c.id, steps.c.job_id).where(RUNNING, which)
        ).all()
    for step_id, job_id in found:
        with backend.db.write() as connection:
            job_states.lock_active(connection, job_id)
            losses = connection.scalar(
                steps.update()
                .where(steps.c.id == step_id, RUNNING, which)
                .values(state="ready", losses=steps.c.losses + int(bool(loss)), **_UNLEASED)
                .returning(steps.c.losses)
            )
            if losses is not None and losses >= MAX_LOSSES:
                job_states.end(connection, job_id, "failed", loss)
        garbage.tidy(backend, job_id)
    if found:
        backend.waker.wake()
    return len(found)


def _change(connection: sa.Connection, held: Claim, **values: Any) -> bool:
    """Lock the job, and change the step if the claim still holds."""
    job_states.lock_active(connection, held.job_id)
    return connection.execute(steps.update().where(held.is_current).values(values)).rowcount > 0


def _update_progress(connection: sa.Connection, job_id: str, **values: Any) -> None:
    """It never goes back, and is full only once the job has succeeded."""
    begun = sa.func.coalesce(sa.func.sum(steps.c.share * steps.c.progress), 0)
    running = sa.select(begun).where(steps.c.job_id == job_id, RUNNING).scalar_subquery()
    total = values.get("done", jobs.c.done) + running
    progress = sa.case(
        (total > 0.99, 0.99), (total > jobs.c.progress, total), else_=jobs.c.progress
    )
    connection.execute(_update(job_id, progress=progress, **values))


def _update(job_id: str, **values: Any) -> sa.Update:
    return jobs.update().filter_by(id=job_id).values(values)
