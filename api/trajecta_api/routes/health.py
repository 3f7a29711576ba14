"""Whether the service is alive, whether it can run jobs, and how busy it is."""

from typing import get_args

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from trajecta_api.dependencies import Owner, UsingBackend
from trajecta_api.schemas import Health
from trajecta_shared import line, worker_store
from trajecta_shared.tables import Status, garbage, jobs, steps

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> Health:
    return Health()


@router.get("/readyz")
def ready(backend: UsingBackend) -> Health:
    """The database answers and a worker is there. Jobs are accepted even when none is."""
    if not worker_store.alive_hosts(backend):
        raise HTTPException(503, "No worker is ready.")
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(backend: UsingBackend, _: Owner) -> Response:
    """For Prometheus. Requests are this process's; jobs, steps and workers are the database's."""
    registry = CollectorRegistry()
    counted = (
        ("jobs", jobs.c.status, get_args(Status), ~line.IS_TASK),
        ("steps", steps.c.state, ("ready", "running"), sa.true()),
    )
    with backend.db.read() as connection:
        for name, column, values, which in counted:
            gauge = Gauge(f"trajecta_{name}", f"Stored {name}.", [column.name], registry=registry)
            counts = dict(
                connection.execute(
                    sa.select(column, sa.func.count()).where(which).group_by(column)
                ).all()
            )
            for value in values:
                gauge.labels(value).set(counts.get(value, 0))
        owed = sa.select(sa.func.count(garbage.c.erasure.distinct()))
        unfinished = Gauge(
            "trajecta_unfinished_erasures", "Deleted, but with files left.", registry=registry
        )
        unfinished.set(connection.execute(owed).scalar_one())
    workers = Gauge("trajecta_workers", "Ready workers.", registry=registry)
    workers.set(len(worker_store.alive_hosts(backend)))
    return Response(
        generate_latest() + generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4
    )
