"""The web page, and the simulated examples that it offers."""

from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from trajecta.errors import NotFoundError
from trajecta.simulate.examples import EXAMPLES
from trajecta_api.dependencies import Owner

FILES = Path(__file__).parent.parent / "web"

router = APIRouter(tags=["examples"])


class Example(BaseModel):
    analysis: str = Field(description="The kind of job.")
    title: str = Field(description="What was simulated.")
    file: str = Field(description="A name for its data.")
    spec: dict[str, Any] = Field(description="To run on that data.")


@router.get("/", include_in_schema=False)
def page() -> Response:
    policy = "connect-src 'self' blob:; frame-ancestors 'none'"
    return FileResponse(FILES / "index.html", headers={"Content-Security-Policy": policy})


@router.get("/examples")
def list_examples(_: Owner) -> list[Example]:
    return [
        Example(analysis=name, title=e.title, file=e.file, spec=e.spec)
        for name, e in EXAMPLES.items()
    ]


@router.get(
    "/examples/{analysis}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_example(
    analysis: Annotated[str, fastapi.Path(description="One of `GET /examples`.")], _: Owner
) -> Response:
    """The example's simulated data, ready to upload."""
    if analysis not in EXAMPLES:
        raise NotFoundError("There is no such example.")
    return Response(EXAMPLES[analysis].simulate(), media_type="application/octet-stream")
