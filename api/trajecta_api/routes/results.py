"""What a finished job gives. Until it has succeeded, each of these is a 409."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from trajecta.clustering.saved import SavedModel
from trajecta.latent.saved import SavedClasses
from trajecta.statistics.agreement import Agreement
from trajecta_api.dependencies import JobId, Owner, UsingBackend
from trajecta_api.offloading import Offloading, streamed
from trajecta_api.schemas import AnyResult, Label
from trajecta_api.waiting import LONGEST_WAIT, preferred, wait
from trajecta_shared import examinations, result_store, tasks
from trajecta_shared.errors import ProblemError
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


class _Asking:
    """What each of these routes is given, and how it gets its answer."""

    def __init__(
        self,
        job_id: JobId,
        request: Request,
        backend: UsingBackend,
        owner: Owner,
        offloader: Offloading,
        model: ModelId = None,
    ) -> None:
        self.request, self.backend, self.offloader = request, backend, offloader
        self.about: dict[str, Any] = {"owner": owner, "job": job_id, "model": model}

    async def respond(
        self,
        task: tasks.OfResult,
        media_type: str = "application/json",
        headers: dict[str, str] | None = None,
    ) -> Response:
        """It waits for the worker that examines a model, if the answer needs one."""
        patience = preferred(self.request.headers.get("prefer"), LONGEST_WAIT)
        while True:
            try:
                return await self.offloader.response(task, media_type, headers)
            except ProblemError as error:
                if error.problem != examinations.PENDING:
                    raise
            job = await run_in_threadpool(
                examinations.find, self.backend, task.job, task.model or ""
            )
            if job and (await wait(self.request, self.backend, job, patience)).status in ACTIVE:
                return Response(status_code=202, headers={"Retry-After": "2", "Refresh": "2"})

    async def table(self, name: str) -> Response:
        as_json = "application/json" in self.request.headers.get("accept", "")
        task = tasks.WriteTable(**self.about, name=name, as_json=as_json)
        if as_json:
            return await self.respond(task)
        return await self.respond(task, "text/csv", _saved_as(f"{name}.csv"))


Asking = Annotated[_Asking, Depends()]


@router.get("/result", response_model=AnyResult, responses=_PENDING)
async def get_result(asking: Asking) -> Response:
    """With `model`, its `evidence` and `survival` are those of that model."""
    task = tasks.DescribeModel(**asking.about)
    if task.model is not None:
        return await asking.respond(task)
    text = await run_in_threadpool(result_store.as_json, asking.backend, task.owner, task.job)
    return Response(text, media_type="application/json")


@router.get("/overview", response_model=tasks.Overview, responses=_PENDING)
async def get_overview(asking: Asking) -> Response:
    """The finding in words, and what else can be asked for."""
    return await asking.respond(tasks.Summarise(**asking.about))


@router.get("/agreement", response_model=Agreement)
async def get_agreement(
    asking: Asking,
    other: Annotated[str, Query(description="The id of the job to compare with.")],
    other_model: ModelId = None,
) -> Response:
    """How the clusters of two jobs overlap. Patients are matched by their ids."""
    return await asking.respond(tasks.Compare(**asking.about, other=other, other_model=other_model))


@router.get("/labels", response_model=list[Label], responses=_TABLE)
async def get_labels(asking: Asking) -> Response:
    """Every patient, with a cluster or the reason for having none."""
    return await asking.table("labels")


@router.get("/tables/{name}", response_model=list[dict[str, Any]], responses=_TABLE | _PENDING)
async def get_table(
    asking: Asking, name: Annotated[str, Path(description="The table's name.")]
) -> Response:
    """One of the result's `table_names`."""
    return await asking.table(name)


@router.get(
    "/report",
    response_class=HTMLResponse,
    responses={200: {"content": {WORD: {}, "application/zip": {}}}} | _PENDING,
)
async def get_report(
    asking: Asking,
    form: Annotated[
        Literal["html", "docx", "svg"],
        Query(alias="format", description="A page, a Word file, or a zip of the figures."),
    ] = "html",
) -> Response:
    """The finding, figures, tables and a methods paragraph, in one file that opens offline."""
    media_type, headers = {
        "html": ("text/html", _SHOWN_OR_SAVED),
        "docx": (WORD, _saved_as("report.docx")),
        "svg": ("application/zip", _saved_as("figures.zip")),
    }[form]
    return await asking.respond(tasks.WriteReport(**asking.about, form=form), media_type, headers)


@router.get("/model", response_model=SavedModel | SavedClasses)
async def get_model(asking: Asking) -> Response:
    """All that `assign` needs to place new patients, as versioned JSON."""
    return await asking.respond(tasks.SaveModel(**asking.about))


@router.get(
    "/distances",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
async def get_distances(asking: Asking) -> Response:
    """The condensed matrix as `.npy`, in the order of the included patients in the labels."""
    name = await asking.offloader.answer(task := tasks.NameDistances(**asking.about))
    file = await asking.offloader.stream(task.job, name.decode())
    return streamed(file, "application/octet-stream", _saved_as("distances.npy"))


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
