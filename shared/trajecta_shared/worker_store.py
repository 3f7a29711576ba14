"""Which workers are there."""

import sqlalchemy as sa

from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.tables import workers


def register(backend: Backend, worker: str) -> None:
    with backend.db.write() as connection:
        last_sign = sa.func.coalesce(workers.c.seen_at, workers.c.started_at)
        connection.execute(workers.delete().where(last_sign < Now() - 30 * 86400))
        connection.execute(workers.insert().values(id=worker, started_at=Now()))


def mark_alive(backend: Backend, worker: str) -> None:
    with backend.db.write() as connection:
        connection.execute(workers.update().where(workers.c.id == worker).values(seen_at=Now()))


def forget_all(backend: Backend) -> None:
    with backend.db.write() as connection:
        connection.execute(workers.delete())


def count_alive(backend: Backend, host: str = "") -> int:
    recent = workers.c.seen_at > Now() - backend.settings.lease_seconds
    with backend.db.read() as connection:
        query = sa.select(sa.func.count()).where(recent, ~workers.c.stopping)
        query = query.where(workers.c.id.startswith(host, autoescape=True))
        return int(connection.execute(query).scalar_one())
