"""Whether the service is alive, and whether it can run jobs."""

from fastapi import APIRouter, HTTPException

from trajecta_api.dependencies import UsingBackend
from trajecta_api.schemas import Health
from trajecta_shared import worker_store

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> Health:
    return Health()


@router.get("/readyz")
def ready(backend: UsingBackend) -> Health:
    """The database answers and a worker is there. Jobs are accepted even when none is."""
    if not worker_store.count_alive(backend):
        raise HTTPException(503, "No worker is ready.")
    return Health()
