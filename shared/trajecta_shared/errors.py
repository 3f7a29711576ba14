"""Errors as RFC 9457 problem details, for HTTP answers and for failed jobs alike."""

import logging
import traceback
from http import HTTPStatus

from pydantic import BaseModel, Field

from trajecta.errors import InputError, NotFoundError, TooLargeError


class ConflictError(InputError):
    """The request does not suit the present state of a job or dataset."""


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = Field(None, description="The field of the request that is wrong.")

    @classmethod
    def of(cls, status: int, detail: str, field: str | None = None) -> "Problem":
        detail = detail.encode(errors="replace").decode()  # JSON can carry half a character
        field = field and field.encode(errors="replace").decode()
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field)

    @classmethod
    def from_error(cls, error: InputError) -> "Problem":
        status = {NotFoundError: 404, ConflictError: 409, TooLargeError: 413}.get(type(error), 422)
        return cls.of(status, str(error), error.field)


def log_failure(logger: logging.Logger, what: str, error: BaseException) -> None:
    """Log where it went wrong but not the exception's text, which may quote patient data."""
    where = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s: %s\n%s", what, type(error).__name__, where)
