"""Help with a spec before it is submitted. Nothing is stored."""

import io
import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Response

from trajecta.advice.look import Look
from trajecta.advice.suggestions import Suggestions
from trajecta_api.dependencies import Owner
from trajecta_api.offloading import Offloader, Offloading
from trajecta_shared import records
from trajecta_shared.tasks import Advise

router = APIRouter(prefix="/drafts", tags=["drafts"])

Draft = Annotated[
    dict[str, Any],
    Body(description="A spec that names an uploaded `dataset`.", examples=[{"dataset": "ID"}]),
]


@router.post("/suggestions", response_model=Suggestions)
async def get_suggestions(draft: Draft, owner: Owner, offloader: Offloading) -> Response:
    """The likely columns, and the names that the fields of an unfinished spec can take."""
    return await _advised(offloader, owner, "suggestions", draft)


@router.post("/preview", response_model=Look)
async def get_preview(draft: Draft, owner: Owner, offloader: Offloading) -> Response:
    """Read the data as the job would: its courses, suspicious values, and who would be left out."""
    return await _advised(offloader, owner, "preview", draft)


async def _advised(
    offloader: Offloader,
    owner: str,
    advice: Literal["suggestions", "preview"],
    draft: dict[str, Any],
) -> Response:
    named = (
        str(each.get("dataset"))
        for each in (draft, draft.get("patient_table"))
        if isinstance(each, dict)
    )
    task = Advise(owner=owner, advice=advice, datasets=list(filter(records.is_id, named)))
    answer = await offloader.answer(task, io.BytesIO(json.dumps(draft).encode()))
    await offloader.aclose()
    return Response(answer, media_type="application/json")
