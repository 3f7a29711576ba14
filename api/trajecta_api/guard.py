"""What every request passes first: whom it is addressed to, and how large it is."""

import errno
import logging
import re

import sqlalchemy as sa
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trajecta_api.problems import respond
from trajecta_shared.errors import Problem, log_failure
from trajecta_shared.settings import Settings

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")

logger = logging.getLogger(__name__)


class Guard:
    """Without the checks on Host and Origin, any web page could reach a service on localhost."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_upload = scope["path"].endswith("/datasets")
        limit = self._settings.max_upload if is_upload else self._settings.max_json
        too_large = f"The body is larger than the limit of {limit:,} bytes."
        headers, received, started = Headers(scope=scope), 0, False

        async def receive_limited() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        async def send_marked(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                marks = MutableHeaders(scope=message)
                marks["X-Content-Type-Options"] = "nosniff"
                marks.setdefault("Cache-Control", "no-store")
            await send(message)

        problem = self._foreign(headers)
        if int(headers.get("content-length", 0)) > limit:
            problem = problem or Problem.of(413, too_large)
        if problem is None:
            try:
                await self._app(scope, receive_limited, send_marked)
            except Exception as error:  # caught here, or the server would log its text
                log_failure(logger, "A request failed", error)
                problem = _unexpected(error)
        if problem and not started:
            await respond(problem)(scope, receive, send_marked)
        return None

    def _foreign(self, headers: Headers) -> Problem | None:
        host = headers.get("host", "").lower()
        if re.sub(r":\d+$", "", host) not in (*LOOPBACK_NAMES, *self._settings.allowed_hosts):
            return Problem.of(400, "This Host is not served. See TRAJECTA_ALLOWED_HOSTS.", "Host")
        if "origin" in headers and headers["origin"].lower().partition("://")[2] != host:
            return Problem.of(403, "Requests from other sites' pages are refused.", "Origin")
        return None


def _unexpected(error: Exception) -> Problem:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Problem.of(507, "The disk is full. Nothing was stored.")
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError):
        return Problem.of(503, "The database is not available. Try again shortly.")
    return Problem.of(500, f"The request failed in Trajecta itself ({type(error).__name__}).")
