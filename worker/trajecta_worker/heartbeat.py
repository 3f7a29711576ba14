"""The thread that keeps a step's lease alive and notices when the step is no longer wanted."""

import contextlib
import logging
import os
import threading
from typing import Self

import sqlalchemy as sa

from trajecta_shared import garbage, leases
from trajecta_shared.backend import Backend
from trajecta_shared.leases import Claim

BEAT_SECONDS = 0.25
PATIENCE_SECONDS = 1.25  # for a step to reach its next check before the process is given up


class AbandonedError(Exception):
    """The job was cancelled or erased, or the step went to another worker."""


class Heartbeat:
    def __init__(self, backend: Backend, held: Claim) -> None:
        self._backend, self._held = backend, held
        self._progress = 0.0
        self._abandoned = False
        self._computed, self._over = threading.Event(), threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._computed.set()
        self._over.set()

    def report(self, share: float) -> None:
        if self._abandoned:
            raise AbandonedError
        self._progress = max(self._progress, float(share))

    def computed(self) -> None:
        """From here on the step's own end may be what takes the claim away."""
        self._computed.set()

    def _beat(self) -> None:
        while not self._over.wait(BEAT_SECONDS):
            with contextlib.suppress(sa.exc.SQLAlchemyError):  # an outage; the reconciler waits
                if not leases.renew(self._backend, self._held, self._progress):
                    break
        self._abandoned = True
        if not self._computed.wait(PATIENCE_SECONDS):
            logging.getLogger(__name__).warning("A step did not stop in time; restarting its slot.")
            try:
                garbage.tidy(self._backend, self._held.job_id)
            finally:
                os._exit(1)  # Celery starts another process
