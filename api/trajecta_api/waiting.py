"""Holding an answer until a job has ended."""

import asyncio
import re
import time

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from trajecta_shared import job_store
from trajecta_shared.backend import Backend
from trajecta_shared.records import Row
from trajecta_shared.tables import ACTIVE

LONGEST_WAIT = 60


def preferred(prefer: str | None, default: int = 0) -> int:
    """The seconds that a request's Prefer header asks to wait."""
    asked = re.search(r'\bwait\s*=\s*"?([0-9]{1,9})', prefer or "", re.IGNORECASE)
    return min(int(asked[1]), LONGEST_WAIT) if asked else default


async def wait(request: Request, backend: Backend, job: Row, patience: float) -> Row:
    """The job as it then stands."""
    started = time.monotonic()
    while job.status in ACTIVE and (waited := time.monotonic() - started) < patience:
        if request.app.state.stopping.is_set() or await request.is_disconnected():
            break
        await asyncio.sleep(min(0.01 + waited / 30, 0.25))  # never late by more than a few percent
        job = await run_in_threadpool(job_store.get, backend, job.owner, job.id)
    return job
