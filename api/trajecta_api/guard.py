"""What a request must pass before its body is read: its address, its key and its size."""

import re

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trajecta_api.problems import respond
from trajecta_shared import keys
from trajecta_shared.backend import Backend
from trajecta_shared.errors import Problem

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
PROBES = ("/healthz", "/readyz")  # asked by address, so their Host is not checked
MAX_DRAFT = 2**20
PUBLIC = re.compile(r"/|/docs|/openapi\.json|/(web(/\w+)?|static-offline-docs)/[\w.-]+")


class Guard:
    """Without the checks on Host and Origin, any web page could reach a service on localhost."""

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app, self._backend = app, backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        settings, headers, received = self._backend.settings, Headers(scope=scope), 0
        limits = {"/datasets": settings.max_upload, "/jobs": settings.max_json}
        limit = limits.get(scope["path"], min(MAX_DRAFT, settings.max_json))
        too_large = f"The body is larger than the limit of {limit:,} bytes."

        async def receive_limited() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        problem = None
        if scope["path"] not in PROBES:
            problem = self._foreign(headers) or await self._unknown(scope, headers)
        if int(headers.get("content-length", 0)) > limit:
            problem = problem or Problem.of(413, too_large)
        return await (respond(problem) if problem else self._app)(scope, receive_limited, send)

    def _foreign(self, headers: Headers) -> Problem | None:
        host = headers.get("host", "").lower()
        if re.sub(r":\d+$", "", host) not in (
            *LOOPBACK_NAMES,
            *self._backend.settings.allowed_hosts,
        ):
            return Problem.of(400, "This Host is not served. See TRAJECTA_ALLOWED_HOSTS.", "Host")
        if "origin" in headers and headers["origin"].lower().partition("://")[2] != host:
            return Problem.of(403, "Requests from other sites' pages are refused.", "Origin")
        return None

    async def _unknown(self, scope: Scope, headers: Headers) -> Problem | None:
        if PUBLIC.fullmatch(scope["path"]):
            return None
        scheme, _, key = headers.get("authorization", "").partition(" ")
        given = key.strip() if scheme.lower() == "bearer" else None
        scope["owner"] = await run_in_threadpool(keys.owner_of, self._backend, given)
        if scope["owner"] is None:
            return Problem.of(
                401, "Send a valid key as `Authorization: Bearer KEY`.", "Authorization"
            )
        return None
