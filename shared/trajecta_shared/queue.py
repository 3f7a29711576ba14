"""Wake-ups through Celery. A message says "look for ready steps" and carries no data.

Losing one is harmless, since workers also look by themselves every second.
"""

import logging
import threading
from typing import Any
from urllib.parse import parse_qsl, urlencode

import sqlalchemy as sa
from celery import Celery
from kombu import transport
from kombu.common import Broadcast
from kombu.transport import sqlalchemy as sql_transport

from trajecta_shared.settings import Settings

TASK = "trajecta.work"
_TO_ALL = Broadcast("trajecta.workers")  # since the first to hear may have no room for the step

logger = logging.getLogger(__name__)


class _Channel(sql_transport.Channel):  # type: ignore[misc]
    def _engine_from_config(self) -> sa.Engine:
        path = self.connection.client.transport_options["path"]
        engine = sa.create_engine(sa.URL.create("sqlite", database=path))
        sa.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=OFF"))
        return engine

    def _get(self, queue: str) -> Any:
        message = super()._get(queue)
        # kombu only hides a delivered message, and the table would grow for ever.
        self.session.execute(sa.delete(self.message_cls).filter_by(visible=False))
        self.session.commit()
        return message


class EmbeddedTransport(sql_transport.Transport):  # type: ignore[misc]
    Channel = _Channel
    polling_interval = 0.02  # it cannot be set as an option, and the default is a second

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        super().drain_events(connection, 0.2)  # Celery looks for a stop only between these


transport.TRANSPORT_ALIASES["embedded"] = f"{__name__}:EmbeddedTransport"


def make_celery(settings: Settings) -> Celery:
    app = Celery("trajecta", broker=settings.broker_url or "embedded://localhost")
    app.conf.update(
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_default_queue="trajecta",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
    )
    if settings.broker_url is None:
        options = {"path": str(settings.folder / "broker.db"), "max_retries": 0}
    else:
        # Without timeouts, a frozen Redis hangs us.
        options = {"socket_timeout": 3, "socket_connect_timeout": 3, "max_retries": 0}
        app.conf.broker_url = _verified(settings.broker_url)
        app.conf.task_queues, app.conf.task_default_queue = [_TO_ALL], _TO_ALL.alias
    app.conf.broker_transport_options = options
    return app


def _verified(url: str) -> str:
    """Unless it is told to, kombu checks neither the certificate nor the name in it."""
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    checks = {"ssl_cert_reqs": "required"} | dict(parse_qsl(query))
    return f"{address}?{urlencode(checks)}"


class Waker:
    """Publishes from a thread of its own, so that a broker that is down holds nobody up."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._wanted = settings, threading.Event()
        threading.Thread(target=self._publish, name="waker", daemon=True).start()

    def wake(self) -> None:
        self._wanted.set()

    def _publish(self) -> None:
        self._wanted.wait()
        app = make_celery(self._settings)
        route = (
            {"queue": _TO_ALL, "declare": [_TO_ALL.exchange]} if self._settings.broker_url else {}
        )
        while self._wanted.wait():
            self._wanted.clear()
            try:
                with app.producer_or_acquire() as producer:
                    producer.connection.ensure_connection(max_retries=0)
                    app.send_task(TASK, producer=producer, **route)
            except Exception as error:
                logger.warning("The broker cannot be reached (%s).", type(error).__name__)
