"""Assembling the FastAPI app."""

import functools
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib import metadata
from typing import Any

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from trajecta_api import problems
from trajecta_api.guard import Guard
from trajecta_api.observer import Observer
from trajecta_api.routes import datasets, health, jobs, page, results
from trajecta_shared import reconciler
from trajecta_shared.backend import Backend


def create_app(backend: Backend) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        reconciler.start(backend, app.state.stopping)
        yield
        app.state.stopping.set()

    app = FastAPIOffline(
        title="Trajecta",
        summary="Find groups of patients in their time series.",
        version=metadata.version("trajecta"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        # Telemetry can record the text of exceptions, and so patient data.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        responses=problems.RESPONSES,
    )
    app.state.backend, app.state.stopping = backend, threading.Event()
    app.add_middleware(Guard, backend=backend)
    app.add_middleware(Observer)
    problems.install(app)
    for module in (datasets, jobs, results, page, health):
        app.include_router(module.router)
    app.mount("/web", StaticFiles(directory=page.FILES))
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
