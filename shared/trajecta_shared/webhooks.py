"""Telling a listed host that a job has ended, signed by the Standard Webhooks scheme."""

import contextlib
import functools
import json
import logging
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import httpx
import sqlalchemy as sa
from standardwebhooks import Webhook

from trajecta.errors import InputError
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.records import Row
from trajecta_shared.settings import Settings
from trajecta_shared.tables import deliveries, jobs

PAUSES = (2, 10, 60, 300, 1800, 7200, 28800, 43200)  # seconds between attempts: about a day
TIMEOUT_SECONDS = 10

logger = logging.getLogger(__name__)


def check(settings: Settings, url: str) -> None:
    with contextlib.suppress(httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL(url)
        # `netloc` has the port unless it is the scheme's own.
        if parsed.scheme in ("http", "https") and parsed.netloc.decode() in settings.webhook_hosts:
            return
    raise InputError("Webhooks go only to the hosts in TRAJECTA_WEBHOOK_HOSTS.", field="webhook")


def deliver_due(backend: Backend) -> None:
    status = sa.select(jobs.c.status).where(jobs.c.id == deliveries.c.job_id).scalar_subquery()
    due = sa.select(deliveries, status.label("status")).where(deliveries.c.due_at <= Now())
    while True:
        with backend.db.read() as connection:
            if not (rows := connection.execute(due.limit(8)).all()):
                return
        with ThreadPoolExecutor(len(rows)) as pool:
            list(pool.map(lambda row: _attempt(backend, row), rows))


def _attempt(backend: Backend, row: Row) -> None:
    ours = deliveries.c.job_id == row.job_id
    with backend.db.write() as connection:  # held back meanwhile, so that no replica sends it too
        taking = deliveries.update().where(ours, deliveries.c.attempts == row.attempts)
        held = {"attempts": row.attempts + 1, "due_at": Now() + 4 * TIMEOUT_SECONDS}
        if not connection.execute(taking.values(held)).rowcount:
            return
    response = _send(backend.settings, row)
    status = response.status_code if response else None
    sent = bool(response and response.is_success)
    with backend.db.write() as connection:
        if sent or status == HTTPStatus.GONE or row.attempts >= len(PAUSES):
            connection.execute(deliveries.delete().where(ours))
        else:
            pause = max(PAUSES[row.attempts], min(_asked_pause(response), PAUSES[-1]))
            connection.execute(deliveries.update().where(ours).values(due_at=Now() + pause))
    fields = {"job_id": row.job_id, "attempt": row.attempts + 1, "status": status}
    if sent:
        logger.info("Webhook delivered", extra={"fields": fields})
    else:
        logger.warning("Webhook not delivered", extra={"fields": fields})


def _asked_pause(response: httpx.Response | None) -> float:
    """Retry-After holds seconds or a date."""
    asked = response.headers.get("Retry-After", "") if response else ""
    if asked.isdecimal():
        return float(asked)
    try:
        return parsedate_to_datetime(asked).timestamp() - time.time()
    except ValueError, OverflowError:
        return 0


@functools.cache
def _trusted() -> ssl.SSLContext:
    """This heeds SSL_CERT_FILE and SSL_CERT_DIR. Proxies in the environment stay unused."""
    return httpx.create_ssl_context()


def _send(settings: Settings, row: Row) -> httpx.Response | None:
    body, now = json.dumps({"id": row.job_id, "status": row.status}), datetime.now(UTC)
    try:
        check(settings, row.url)  # the list may have changed since the job came
        assert settings.webhook_secret is not None
        signer = Webhook(settings.webhook_secret.get_secret_value())
        headers = {
            "Content-Type": "application/json",
            "webhook-id": row.job_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(row.job_id, now, body),
        }
        # Redirects are not followed, and the answer's body is not read.
        with httpx.stream(
            "POST",
            row.url,
            content=body,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            trust_env=False,
            verify=_trusted(),
        ) as response:
            return response
    except InputError, httpx.HTTPError:
        return None
