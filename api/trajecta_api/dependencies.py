"""What routes ask for by type."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPBearer

from trajecta_shared.backend import Backend


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


# The guard has checked the key already. This declares it, which gives Swagger UI its button.
_KEY = HTTPBearer(auto_error=False, description="Needed once `trajecta keys create` has been run.")


async def _owner(request: Request, _: Annotated[object, Depends(_KEY)]) -> str:
    return str(request.scope["owner"])


UsingBackend = Annotated[Backend, Depends(_backend)]
Owner = Annotated[str, Depends(_owner)]
Cursor = Annotated[int | None, Query(ge=0, lt=2**63, description="The last page's `next_cursor`.")]
Limit = Annotated[int, Query(ge=1, le=500, description="The most items on a page.")]
Search = Annotated[
    str, Query(max_length=200, pattern=r"^[^\x00]*$", description="Part of a name, in any case.")
]
JobId = Annotated[str, Path(description="From the answer to `POST /jobs`.")]
DatasetId = Annotated[str, Path(description="From the answer to `POST /datasets`.")]
