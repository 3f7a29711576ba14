"""What a finished job gives. Until it has succeeded, each of these is a 409."""

from collections.abc import Iterator
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from trajecta.clustering.saved import SavedModel
from trajecta.io.writing import to_csv, to_json
from trajecta.latent.saved import SavedClasses
from trajecta_api.dependencies import JobId, Owner, UsingBackend
from trajecta_api.schemas import AnyResult, Label
from trajecta_shared import job_store

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"])

ModelId = Annotated[str | None, Query(description="By default the selected model.")]
_TABLE: dict[int | str, dict[str, Any]] = {
    200: {"description": "CSV, or JSON if Accept asks for it.", "content": {"text/csv": {}}}
}


@router.get("/result", response_model=AnyResult)
def get_result(job_id: JobId, backend: UsingBackend, owner: Owner) -> Response:
    return Response(job_store.result_json(backend, owner, job_id), media_type="application/json")


@router.get("/labels", response_model=list[Label], responses=_TABLE)
def get_labels(
    job_id: JobId, request: Request, backend: UsingBackend, owner: Owner, model: ModelId = None
) -> Response:
    """Every patient, with a cluster or the reason for having none."""
    return _table(request, "labels", job_store.result(backend, owner, job_id).labels(model))


@router.get("/tables/{name}", response_model=list[dict[str, Any]], responses=_TABLE)
def get_table(
    job_id: JobId,
    name: Annotated[str, Path(description="The table's name.")],
    request: Request,
    backend: UsingBackend,
    owner: Owner,
    model: ModelId = None,
) -> Response:
    """One of the result's `table_names`."""
    return _table(request, name, job_store.result(backend, owner, job_id).table(name, model))


@router.get("/report", response_class=HTMLResponse)
def get_report(job_id: JobId, backend: UsingBackend, owner: Owner) -> str:
    """One self-contained HTML file."""
    return job_store.result(backend, owner, job_id).report()


@router.get("/model", response_model=SavedModel | SavedClasses)
def get_model(
    job_id: JobId, backend: UsingBackend, owner: Owner, model: ModelId = None
) -> Response:
    """All that `assign` needs to place new patients, as versioned JSON."""
    saved = job_store.result(backend, owner, job_id).saved_model(model)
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
    name = job_store.result(backend, owner, job_id).distances_artifact(model).name
    file = backend.files.open(job_store.artifact_path(backend, job_id, name))

    def blocks() -> Iterator[bytes]:
        with file:
            while block := file.read(2**22):
                yield block

    return StreamingResponse(blocks(), 200, _saved_as("distances.npy"), "application/octet-stream")


def _table(request: Request, name: str, table: pd.DataFrame) -> Response:
    if "application/json" in request.headers.get("accept", ""):
        return Response(to_json(table), media_type="application/json")
    return Response(to_csv(table), 200, _saved_as(f"{name}.csv"), "text/csv")


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
