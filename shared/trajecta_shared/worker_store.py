"""Which workers are there."""

import secrets
import socket

import sqlalchemy as sa

from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.tables import workers


def register(backend: Backend) -> str:
    """Returns the id of a new worker on this host."""
    worker = f"{socket.gethostname()}-{secrets.token_hex(6)}"
    with backend.db.write() as connection:
        last_sign = sa.func.coalesce(workers.c.seen_at, workers.c.started_at)
        connection.execute(workers.delete().where(last_sign < Now() - 30 * 86400))
        connection.execute(workers.insert().values(id=worker, started_at=Now()))
    return worker


def mark_alive(backend: Backend, worker: str) -> None:
    with backend.db.write() as connection:
        connection.execute(workers.update().where(workers.c.id == worker).values(seen_at=Now()))


def mark_stopping(backend: Backend, worker: str) -> None:
    with backend.db.write() as connection:
        connection.execute(workers.update().where(workers.c.id == worker).values(stopping=True))


def forget_all(backend: Backend) -> None:
    with backend.db.write() as connection:
        connection.execute(workers.delete())


def any_expected(backend: Backend) -> bool:
    """Whether one is ready or starting."""
    starting = workers.c.seen_at.is_(None) & (workers.c.started_at > Now() - 60)
    with backend.db.read() as connection:
        found = connection.scalar(sa.select(workers.c.id).where(starting, ~workers.c.stopping))
    return bool(found or alive_hosts(backend))


def alive_hosts(backend: Backend) -> list[str]:
    """The host of each worker that is ready."""
    recent = workers.c.seen_at > Now() - backend.settings.lease_seconds
    with backend.db.read() as connection:
        ids = connection.scalars(sa.select(workers.c.id).where(recent, ~workers.c.stopping))
        return [worker.rpartition("-")[0] for worker in ids]
