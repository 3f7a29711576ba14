"""Submitting, following, cancelling and erasing jobs."""

import tempfile
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from trajecta.registry import ANALYSES, spec_class
from trajecta_api.dependencies import Cursor, JobId, Limit, Owner, Search, UsingBackend
from trajecta_api.offloading import Offloading
from trajecta_api.routes import examples
from trajecta_api.schemas import Job, JobPage
from trajecta_api.waiting import preferred, wait
from trajecta_shared import erasing, examinations, job_store, records, webhooks
from trajecta_shared.backend import Backend
from trajecta_shared.errors import ConflictError
from trajecta_shared.tables import Status, jobs
from trajecta_shared.tasks import CheckJob, Submission, hashed

router = APIRouter(prefix="/jobs", tags=["jobs"])

Prefer = Annotated[
    str | None, Header(description="`wait=N` holds the answer until the job ends, up to 60 s.")
]
IdempotencyKey = Annotated[
    str | None, Header(description="Sending a request again with its key gives the first job.")
]

_SPECS = [{"$ref": f"#/components/schemas/{spec_class(name).__name__}"} for name in ANALYSES]
# Declared by hand because the body is parsed on a thread: FastAPI would do it on the event loop.
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": {"anyOf": _SPECS}, "examples": examples.REQUESTS}},
}


@router.post("", status_code=202, openapi_extra={"requestBody": _BODY})
async def submit_job(
    request: Request,
    response: Response,
    backend: UsingBackend,
    owner: Owner,
    offloader: Offloading,
    prefer: Prefer = None,
    idempotency_key: IdempotencyKey = None,
    webhook: Annotated[
        str | None, Query(max_length=2000, description="Told when the job ends.")
    ] = None,
) -> Job:
    """Queue an analysis. What the spec and the data's summary show to be wrong is a 422."""
    if webhook is not None:
        webhooks.check(backend.settings, webhook)
    key = hashed(idempotency_key) if idempotency_key else None
    with tempfile.SpooledTemporaryFile(2**20) as body:
        async for chunk in request.stream():
            body.write(chunk)
        answer = await offloader.answer(CheckJob(owner=owner, key=key, webhook=webhook), body)
    job = await run_in_threadpool(_submit, backend, owner, Submission.model_validate_json(answer))
    await offloader.aclose()
    response.headers["Location"] = f"/jobs/{job.id}"
    return Job.of(await wait(request, backend, job, preferred(prefer)))


@router.get("")
def list_jobs(
    backend: UsingBackend,
    owner: Owner,
    status: Annotated[Status | None, Query(description="Only jobs that stand so.")] = None,
    dataset: Annotated[
        str | None, Query(pattern="^[0-9a-f]{32}$", description="Only jobs on this one.")
    ] = None,
    search: Search = "",
    cursor: Cursor = None,
    limit: Limit = 50,
) -> JobPage:
    """Newest first."""
    conditions: list[sa.ColumnElement[bool]] = [
        ~examinations.IS_EXAMINATION,
        jobs.c.wanted_until.is_(None),
    ]
    if status:
        conditions.append(jobs.c.status == status)
    if dataset:
        conditions.append(jobs.c.spec["dataset"].as_string() == dataset)
    if search:
        names = jobs.c.spec["name"].as_string(), jobs.c.file_name
        conditions.append(sa.or_(*(each.icontains(search, autoescape=True) for each in names)))
    with backend.db.read() as connection:
        rows, next_cursor = records.page(connection, jobs, owner, cursor, limit, *conditions)
    return JobPage(items=[Job.of(row) for row in rows], next_cursor=next_cursor)


@router.get("/{job_id}")
async def get_job(
    job_id: JobId, request: Request, backend: UsingBackend, owner: Owner, prefer: Prefer = None
) -> Job:
    job = await run_in_threadpool(job_store.get, backend, owner, job_id)
    return Job.of(await wait(request, backend, job, preferred(prefer)))


@router.post("/{job_id}/cancel")
def cancel_job(job_id: JobId, backend: UsingBackend, owner: Owner) -> Job:
    return Job.of(job_store.cancel(backend, owner, job_id))


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: JobId, backend: UsingBackend, owner: Owner) -> None:
    """Stop the job and erase its rows and files, with any data that came inside its spec."""
    erasing.erase_job(backend, owner, job_id)


def _submit(backend: Backend, owner: str, submission: Submission) -> records.Row:
    if submission.checked:
        return job_store.submit(backend, owner, submission.checked, submission.request)
    if earlier := job_store.repeated(backend, owner, submission.request):
        return earlier
    raise ConflictError("The job of this Idempotency-Key has just been erased.")
