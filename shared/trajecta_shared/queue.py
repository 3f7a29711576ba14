"""Wake-ups through Celery. A message says "claim the next ready step" and carries no data.

Losing one is harmless, since the reconciler sends more while any step is ready.
"""

import logging
import threading
from typing import Any

import sqlalchemy as sa
from celery import Celery
from kombu import transport
from kombu.transport import sqlalchemy as sql_transport

from trajecta_shared.settings import Settings

TASK = "trajecta.work"
MOST_AT_ONCE = 64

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
    options = {"path": str(settings.folder / "broker.db")}
    timeouts = {"socket_timeout": 3, "socket_connect_timeout": 3}  # or a frozen Redis hangs us
    app = Celery("trajecta", broker=settings.broker_url or "embedded://localhost")
    app.conf.update(
        broker_transport_options=(timeouts if settings.broker_url else options)
        | {"max_retries": 0},
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_default_queue="trajecta",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_disable_prefetch=bool(settings.broker_url),  # a busy worker leaves it to an idle one
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
        worker_pool_start_method="spawn",  # after a fork, OpenMP hangs or dies
    )
    return app


class Waker:
    """Publishes from a thread of its own, so that a broker that is down holds nobody up."""

    def __init__(self, app: Celery) -> None:
        self._app = app
        self._wanted = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._publish, name="waker", daemon=True).start()

    def wake(self, count: int = 1) -> None:
        with self._changed:
            self._wanted = min(self._wanted + count, MOST_AT_ONCE)
            self._changed.notify()

    def _publish(self) -> None:
        count = 0  # the first round only connects, so that the first job does not pay for it
        while True:
            try:
                with self._app.producer_or_acquire() as producer:
                    producer.connection.ensure_connection(max_retries=0).default_channel  # noqa: B018
                    for _ in range(count):
                        self._app.send_task(TASK, producer=producer)
            except Exception as error:
                logger.warning("The broker cannot be reached (%s).", type(error).__name__)
            with self._changed:
                self._changed.wait_for(lambda: self._wanted > 0)
                count, self._wanted = self._wanted, 0
