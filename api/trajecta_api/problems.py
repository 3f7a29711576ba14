"""Every error answer is a problem document, and none repeats the request's data."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from trajecta.errors import InputError
from trajecta.schema import explain
from trajecta_shared.errors import Problem, ProblemError

MEDIA_TYPE = "application/problem+json"
_DOCUMENT = {"content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "30"},
    503: {"Retry-After": "5"},
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request cannot be carried out as it is.", **_DOCUMENT},
    "5XX": {"description": "The service cannot answer at present.", **_DOCUMENT},
}


def respond(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = {**_HEADERS.get(problem.status, {}), **(headers or {})}
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    async def _bad_input(_: Request, error: InputError) -> Response:
        return respond(Problem.from_error(error))

    @app.exception_handler(ProblemError)
    async def _problem(_: Request, error: ProblemError) -> Response:
        if error.problem.status >= 500:
            logging.getLogger(__name__).warning(error.problem.detail)
        return respond(error.problem)

    @app.exception_handler(RequestValidationError)
    async def _invalid(_: Request, error: RequestValidationError) -> Response:
        errors = [each | {"loc": each["loc"][1:]} for each in error.errors()]
        return respond(Problem.from_error(explain(errors)))

    @app.exception_handler(HTTPException)
    async def _refused(_: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, OSError):  # FastAPI blames the upload for a full disk
            raise error.__cause__
        return respond(Problem.of(error.status_code, str(error.detail)), error.headers)
