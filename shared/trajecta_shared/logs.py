"""Logs as a JSON object per line. They hold ids, and never patient data."""

import contextlib
import json
import logging
import sys
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

_about: ContextVar[dict[str, Any]] = ContextVar("about")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **_about.get({}),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # Where it went wrong, but not the exception's text, which may quote the data.
            kind, _, trace = record.exc_info
            line |= {"error": kind.__name__, "where": "".join(traceback.format_tb(trace))}
        return json.dumps(line)


def configure(level: str) -> None:
    """`level` applies to this project's loggers; libraries only ever warn."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    sys.excepthook = lambda *error: logging.getLogger().critical("Crashed", exc_info=error)
    for package in ("trajecta_api", "trajecta_shared", "trajecta_worker"):
        logging.getLogger(package).setLevel(level)


@contextlib.contextmanager
def about(**fields: Any) -> Iterator[None]:
    """Add these fields to every line that is logged within the block."""
    token = _about.set(_about.get({}) | fields)
    try:
        yield
    finally:
        _about.reset(token)
