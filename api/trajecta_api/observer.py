"""The outermost layer: an id, a log line and metrics for every request, and no leaking error."""

import logging
import time

from prometheus_client import Histogram
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trajecta_api.problems import respond
from trajecta_shared import logs, records
from trajecta_shared.errors import OUTAGES, Problem, is_disk_full

REQUESTS = Histogram("trajecta_request_seconds", "HTTP requests.", ["method", "route", "status"])
METHODS = ("GET", "POST", "DELETE")
PATIENT_DATA = ("/datasets", "/jobs")

logger = logging.getLogger(__name__)
audit = logging.getLogger("trajecta_api.audit")


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id, started = records.new_id(), time.monotonic()
        status, created = 0, ""

        async def send_marked(message: Message) -> None:
            nonlocal status, created
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                status, created = message["status"], headers.get("location", "")
                headers["X-Request-ID"], headers["X-Content-Type-Options"] = request_id, "nosniff"
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        with logs.about(request_id=request_id):
            try:
                await self._app(scope, receive, send_marked)
            except Exception as error:  # caught here, or the server would log its text
                logger.exception("A request failed")
                if not status:
                    await respond(_unexpected(error))(scope, receive, send_marked)
            _record(scope, status, created, time.monotonic() - started)
        return None


def _record(scope: Scope, status: int, created: str, seconds: float) -> None:
    # The route's pattern and well-formed ids only: a path or a query could hold anything.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in METHODS else "other"
    REQUESTS.labels(method, route, status).observe(seconds)
    if not scope["path"].startswith(PATIENT_DATA):
        return
    _, kind, record_id, *_ = f"{created or scope['path']}//".split("/")
    fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
    fields |= {"key": scope.get("owner"), "client": (scope.get("client") or [None])[0]}
    if records.is_id(record_id):
        fields["job_id" if kind == "jobs" else "dataset_id"] = record_id
    audit.info("Access", extra={"fields": fields})


def _unexpected(error: Exception) -> Problem:
    if is_disk_full(error):
        return Problem.of(507, "The disk is full. Nothing was stored.")
    if isinstance(error, OUTAGES):
        return Problem.of(
            503, "The database or the file store is not available. Try again shortly."
        )
    return Problem.of(500, f"The request failed in Trajecta itself ({type(error).__name__}).")
