"""Assembling the FastAPI app."""

import functools
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib import metadata
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from trajecta_api import problems
from trajecta_api.guard import Guard
from trajecta_api.observer import Observer
from trajecta_api.offloading import Tasks
from trajecta_api.routes import datasets, drafts, examples, health, jobs, page, results
from trajecta_shared import reconciler, task_store
from trajecta_shared.backend import Backend
from trajecta_shared.periodic import repeat

WORKFLOW = """
1. `POST /datasets` uploads a table or a zip of scans, and answers with its `id`.
2. `POST /jobs` takes a spec with that id as `dataset`. Its examples use simulated data.
3. `GET /jobs/{id}` tells when the job has succeeded. With `Prefer: wait=60` it waits for that.
4. `GET /jobs/{id}/report`, `/labels`, `/result` and `/tables/{name}` give the results.
5. `DELETE` erases a job, and likewise a dataset.

The [workbench](./) does all this without JSON.
"""


def create_app(backend: Backend) -> FastAPI:
    def renew_tasks() -> None:
        task_store.renew(backend, list(app.state.tasks.at_workers))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        reconciler.start(backend, app.state.stopping)
        repeat(renew_tasks, backend.settings.lease_seconds / 2, app.state.stopping)
        backend.waker.wake()  # connects, so that the first job does not pay for that
        yield
        app.state.stopping.set()

    app = FastAPIOffline(
        title="Trajecta",
        summary="Find groups of patients in their time series.",
        description=WORKFLOW,
        version=metadata.version("trajecta"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        swagger_ui_parameters={
            "validatorUrl": None,
            "defaultModelsExpandDepth": 0,
            "tryItOutEnabled": True,
        },
        # Telemetry can record the text of exceptions, and so patient data.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        responses=problems.RESPONSES,
    )
    app.state.backend, app.state.stopping = backend, threading.Event()
    app.state.tasks = Tasks()
    app.add_middleware(Guard, backend=backend)
    app.add_middleware(Observer)
    problems.install(app)
    for module in (datasets, jobs, results, examples, drafts, page, health):
        app.include_router(module.router)
    app.mount("/web", page.Files(directory=page.FOLDER))
    app.openapi = functools.partial(_with_null_defaults, app.openapi)  # type: ignore[method-assign]
    return app


def _with_null_defaults(openapi: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """FastAPI drops every null from its document, also where it is a default."""
    document = openapi()
    for schema in document["components"]["schemas"].values():
        for name, field in schema.get("properties", {}).items():
            if name not in schema.get("required", []):
                field.setdefault("default", None)
    return document
