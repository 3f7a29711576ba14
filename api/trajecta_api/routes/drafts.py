"""Help with a spec before it is submitted. Nothing is stored."""

import functools
from typing import Annotated, Any

from fastapi import APIRouter, Body

from trajecta.advice.look import Look
from trajecta.advice.preview import preview
from trajecta.advice.suggestions import Suggestions, suggest_for
from trajecta.errors import InputError
from trajecta.registry import parse_spec
from trajecta_api.dependencies import Owner, UsingBackend
from trajecta_shared.job_store import StoredInputs

router = APIRouter(prefix="/drafts", tags=["drafts"])

Draft = Annotated[
    dict[str, Any],
    Body(description="A spec that names an uploaded `dataset`.", examples=[{"dataset": "ID"}]),
]


@router.post("/suggestions")
def get_suggestions(draft: Draft, backend: UsingBackend, owner: Owner) -> Suggestions:
    """The likely columns, and the names that the fields of an unfinished spec can take."""
    return suggest_for(draft, functools.cache(StoredInputs(backend, owner).dataset))


@router.post("/preview")
def get_preview(draft: Draft, backend: UsingBackend, owner: Owner) -> Look:
    """Read the data as the job would: its courses, suspicious values, and who would be left out."""
    if (spec := parse_spec(draft)).dataset is None:
        raise InputError("A preview needs an uploaded dataset.", field="dataset")
    inputs = StoredInputs(backend, owner)
    return preview(spec, inputs, functools.cache(inputs.dataset))
