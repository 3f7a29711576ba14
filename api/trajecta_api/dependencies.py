"""What routes ask for by type."""

from typing import Annotated

from fastapi import Depends, Query, Request

from trajecta_shared.backend import Backend


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _owner() -> str:
    return "local"


UsingBackend = Annotated[Backend, Depends(_backend)]
Owner = Annotated[str, Depends(_owner)]
Cursor = Annotated[int | None, Query(ge=0, lt=2**63, description="The last page's `next_cursor`.")]
Limit = Annotated[int, Query(ge=1, le=500)]
