"""Errors as RFC 9457 problem details, for HTTP answers and for failed jobs alike."""

import errno
from http import HTTPStatus

import sqlalchemy as sa
from pydantic import BaseModel, Field

from trajecta.errors import InputError, NotFoundError, TooLargeError


class ConflictError(InputError):
    """The request does not suit the present state of a job or dataset."""


class QueueFullError(InputError):
    """The owner has as many unfinished jobs as are allowed."""


class StoreError(Exception):
    """The file store does not answer, or refuses."""


class ProblemError(Exception):
    """The request cannot be answered at present, through no fault of its own."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class DamagedError(ProblemError):
    def __init__(self, path: str) -> None:
        detail = (
            f"The stored file {path} is missing, or is not as it was written. Restore it from a "
            "backup, or else upload the data and run the job again."
        )
        super().__init__(Problem.of(500, detail))


# What passes by itself, so that the work is tried again rather than failed.
OUTAGES = (
    StoreError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.OperationalError,
    sa.exc.TimeoutError,
)
_STATUSES = {NotFoundError: 404, ConflictError: 409, TooLargeError: 413, QueueFullError: 429}


class Problem(BaseModel):
    type: str = Field("about:blank", description="Always about:blank.")
    title: str = Field(description="The name of the status.")
    status: int = Field(description="The HTTP status.")
    detail: str = Field(description="What is wrong, and what to do.")
    field: str | None = Field(None, description="The field of the request that is wrong.")
    choices: list[str] = Field([], description="For `sheet` and `atlas`: those that the file has.")

    @classmethod
    def of(cls, status: int, detail: str, field: str | None = None) -> Problem:
        detail = detail.encode(errors="replace").decode()  # JSON can carry half a character
        field = field and field.encode(errors="replace").decode()
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field)

    @classmethod
    def from_error(cls, error: InputError) -> Problem:
        problem = cls.of(_STATUSES.get(type(error), 422), str(error), error.field)
        return problem.model_copy(update={"choices": error.choices})


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, sa.exc.OperationalError):
        return "disk is full" in str(error.orig) or "No space left" in str(error.orig)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
