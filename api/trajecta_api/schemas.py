"""The bodies of answers."""

import functools
import operator
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from trajecta.io.summary import Summary
from trajecta.registry import ANALYSES, result_class
from trajecta_shared.errors import Problem
from trajecta_shared.records import Row
from trajecta_shared.tables import Status

if TYPE_CHECKING:
    AnyResult = Any
else:
    AnyResult = functools.reduce(operator.or_, map(result_class, ANALYSES))


class _Upload(BaseModel):
    id: str = Field(description="For a spec's `dataset`.")
    name: str | None = Field(description="Of the uploaded file.")
    created_at: datetime = Field(description="When it was uploaded.")


class Dataset(Summary, _Upload):  # in this order, the id comes first
    @classmethod
    def of(cls, row: Row) -> Dataset:
        return cls(**row.summary, id=row.id, name=row.name, created_at=row.created_at)


class Job(BaseModel):
    id: str = Field(description="For the job's address.")
    status: Status = Field(description="Where it stands.")
    progress: float = Field(description="From 0 to 1.")
    stage: str | None = Field(description="What it is doing now.")
    error: Problem | None = Field(description="Why it failed.")
    spec: dict[str, Any] = Field(description="With its defaults, and without inline data.")
    file_name: str | None = Field(description="Of its dataset; null for data inside the spec.")
    verdict: str | None = Field(description="Once it has succeeded, if its analysis gives one.")
    created_at: datetime = Field(description="When it was accepted.")
    started_at: datetime | None = Field(description="When a worker took it.")
    finished_at: datetime | None = Field(description="When it ended.")

    @classmethod
    def of(cls, row: Row) -> Job:
        return cls.model_validate(row, from_attributes=True)


class DatasetPage(BaseModel):
    items: list[Dataset] = Field(description="Newest first.")
    next_cursor: str | None = Field(
        description="Give it as `cursor` for the next page; null on the last."
    )


class JobPage(BaseModel):
    items: list[Job] = Field(description="Newest first.")
    next_cursor: str | None = Field(
        description="Give it as `cursor` for the next page; null on the last."
    )


class Label(BaseModel):
    patient: str = Field(description="As the data names them.")
    cluster: int | None = Field(description="From 0; -1 is noise; null if excluded.")
    excluded: str | None = Field(description="Why the patient has no cluster.")


class Health(BaseModel):
    status: str = Field("ok", description="Always ok; otherwise the answer is an error.")
