"""What a finished job gives. Until it has succeeded, each of these is a 409."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, StreamingResponse

from trajecta.clustering.saved import SavedModel
from trajecta.io.writing import to_csv, to_json, to_zip
from trajecta.latent.saved import SavedClasses
from trajecta.statistics.agreement import Agreement
from trajecta_api.dependencies import JobId, Owner, UsingBackend
from trajecta_api.schemas import AnyResult, Label, Overview
from trajecta_api.waiting import LONGEST_WAIT, wait
from trajecta_shared import examinations, result_store
from trajecta_shared.backend import Backend
from trajecta_shared.tables import ACTIVE

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"])

ModelId = Annotated[str | None, Query(description="By default the selected model.")]
_TABLE: dict[int | str, dict[str, Any]] = {
    200: {"description": "CSV, or JSON if Accept asks for it.", "content": {"text/csv": {}}}
}
_PENDING: dict[int | str, dict[str, Any]] = {
    202: {"description": "A worker is still examining that model. Ask again."}
}
# A browser shows the page, and Swagger UI offers it as a file in place of printing its source.
_SHOWN_OR_SAVED = {
    "Content-Disposition": 'inline; filename="report.html"',
    "Content-Description": "File Transfer",
}
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


@router.get("/result", response_model=AnyResult, responses=_PENDING)
async def get_result(
    job_id: JobId, request: Request, backend: UsingBackend, owner: Owner, model: ModelId = None
) -> Response:
    """With `model`, its `evidence` and `survival` are those of that model."""

    def answer() -> Response:
        if model is None:
            text = result_store.as_json(backend, owner, job_id)
        else:
            text = examinations.result(backend, owner, job_id).about(model).model_dump_json()
        return Response(text, media_type="application/json")

    return await _once_examined(request, backend, answer)


@router.get("/overview", response_model=Overview, responses=_PENDING)
async def get_overview(
    job_id: JobId, request: Request, backend: UsingBackend, owner: Owner, model: ModelId = None
) -> Response:
    """The finding in words, and what else can be asked for."""

    def answer() -> Response:
        whole = examinations.result(backend, owner, job_id)
        result = whole.about(model)
        overview = Overview(
            verdict=result.verdict,
            finding=whole.finding(model),
            warnings=result.warnings,
            table_names=result.table_names,
            models=whole.model_names(),
        )
        return Response(overview.model_dump_json(), media_type="application/json")

    return await _once_examined(request, backend, answer)


@router.get("/agreement")
def get_agreement(
    job_id: JobId,
    other: Annotated[str, Query(description="The id of the job to compare with.")],
    backend: UsingBackend,
    owner: Owner,
    model: ModelId = None,
    other_model: ModelId = None,
) -> Agreement:
    """How the clusters of two jobs overlap. Patients are matched by their ids."""
    first, second = (result_store.kept(backend, owner, each) for each in (job_id, other))
    return Agreement.of(first.labels(model), second.labels(other_model))


@router.get("/labels", response_model=list[Label], responses=_TABLE)
def get_labels(
    job_id: JobId, request: Request, backend: UsingBackend, owner: Owner, model: ModelId = None
) -> Response:
    """Every patient, with a cluster or the reason for having none."""
    return _table(request, "labels", result_store.kept(backend, owner, job_id).labels(model))


@router.get("/tables/{name}", response_model=list[dict[str, Any]], responses=_TABLE | _PENDING)
async def get_table(
    job_id: JobId,
    name: Annotated[str, Path(description="The table's name.")],
    request: Request,
    backend: UsingBackend,
    owner: Owner,
    model: ModelId = None,
) -> Response:
    """One of the result's `table_names`."""

    def answer() -> Response:
        return _table(request, name, examinations.result(backend, owner, job_id).table(name, model))

    return await _once_examined(request, backend, answer)


@router.get(
    "/report",
    response_class=HTMLResponse,
    responses={200: {"content": {WORD: {}, "application/zip": {}}}} | _PENDING,
)
async def get_report(
    job_id: JobId,
    request: Request,
    backend: UsingBackend,
    owner: Owner,
    model: ModelId = None,
    form: Annotated[
        Literal["html", "docx", "svg"],
        Query(alias="format", description="A page, a Word file, or a zip of the figures."),
    ] = "html",
) -> Response:
    """The finding, figures, tables and a methods paragraph, in one file that opens offline."""

    def answer() -> Response:
        result = examinations.result(backend, owner, job_id)
        if form == "html":
            return HTMLResponse(result.report(model), headers=_SHOWN_OR_SAVED)
        if form == "docx":
            return Response(result.docx(model), 200, _saved_as("report.docx"), WORD)
        zipped = to_zip(result.figures(model))
        return Response(zipped, 200, _saved_as("figures.zip"), "application/zip")

    return await _once_examined(request, backend, answer)


@router.get("/model", response_model=SavedModel | SavedClasses)
def get_model(
    job_id: JobId, backend: UsingBackend, owner: Owner, model: ModelId = None
) -> Response:
    """All that `assign` needs to place new patients, as versioned JSON."""
    saved = result_store.kept(backend, owner, job_id).saved_model(model)
    return Response(saved.model_dump_json(), media_type="application/json")


@router.get(
    "/distances",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_distances(
    job_id: JobId, backend: UsingBackend, owner: Owner, model: ModelId = None
) -> Response:
    """The condensed matrix as `.npy`, in the order of the included patients in the labels."""
    name = result_store.kept(backend, owner, job_id).distances_artifact(model).name
    file = backend.files.open(result_store.artifact_path(backend, job_id, name))

    def blocks() -> Iterator[bytes]:
        with file:
            while block := file.read(2**22):
                yield block

    return StreamingResponse(blocks(), 200, _saved_as("distances.npy"), "application/octet-stream")


async def _once_examined(
    request: Request, backend: Backend, answer: Callable[[], Response]
) -> Response:
    """Wait for the worker that examines a model, if the answer needs one."""
    while True:
        try:
            return await run_in_threadpool(answer)
        except examinations.PendingError as pending:
            job = await wait(
                request, backend, pending.job, request.headers.get("prefer"), LONGEST_WAIT
            )
        if job.status in ACTIVE:
            return Response(status_code=202, headers={"Retry-After": "2", "Refresh": "2"})


def _table(request: Request, name: str, table: pd.DataFrame) -> Response:
    if "application/json" in request.headers.get("accept", ""):
        return Response(to_json(table), media_type="application/json")
    return Response(to_csv(table), 200, _saved_as(f"{name}.csv"), "text/csv")


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
