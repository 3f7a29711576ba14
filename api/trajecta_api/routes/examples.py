"""The simulated examples: their data, and a request for each."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, Field

from trajecta.errors import NotFoundError, suggest
from trajecta.simulate.examples import EXAMPLES, PREFIX
from trajecta_api.dependencies import Owner

router = APIRouter(prefix="/examples", tags=["examples"])

_SERIES = {
    "a": [1.0, 1.1, 0.9, 1.0, 1.1],
    "b": [0.9, 1.0, 1.1, 1.0, 0.9],
    "c": [1.1, 1.0, 1.0, 1.2, 1.0],
    "d": [1.0, 1.5, 2.2, 2.9, 3.5],
    "e": [1.1, 1.2, 1.9, 2.8, 3.6],
    "f": [0.9, 1.7, 2.4, 3.0, 3.3],
}
REQUESTS: dict[str, dict[str, Any]] = {
    "series": {
        "summary": "trajectories, with the data inside the spec",
        "value": {"series": _SERIES, "methods": [{"algorithm": "kmedoids", "k": 2}]},
    },
    **{
        name: {
            "summary": name,
            "description": f"{each.title}. For your own data, `dataset` is the id of an upload.",
            "value": {"analysis": name, "dataset": PREFIX + name, **each.spec},
        }
        for name, each in EXAMPLES.items()
    },
    "assign": {
        "summary": "assign",
        "description": "First run the example `trajectories`, and put the id of that job in `job`.",
        "value": {"analysis": "assign", "dataset": PREFIX + "trajectories", "job": "ID"},
    },
}


class Example(BaseModel):
    analysis: str = Field(description="The kind of job.")
    title: str = Field(description="What was simulated.")
    file: str = Field(description="A name for its data.")
    spec: dict[str, Any] = Field(description="To run on that data.")


@router.get("")
def list_examples(_: Owner) -> list[Example]:
    return [
        Example(analysis=name, title=e.title, file=e.file, spec=e.spec)
        for name, e in EXAMPLES.items()
    ]


@router.get(
    "/{analysis}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_example(
    analysis: Annotated[
        str, Path(description="Which one.", json_schema_extra={"enum": list(EXAMPLES)})
    ],
    _: Owner,
) -> Response:
    """The example's simulated data, ready to upload."""
    if (example := EXAMPLES.get(analysis)) is None:
        raise NotFoundError(f"There is no such example. {suggest(analysis, EXAMPLES)}")
    saved_as = {"Content-Disposition": f'attachment; filename="{example.file}"'}
    return Response(example.simulate(), 200, saved_as, "application/octet-stream")
