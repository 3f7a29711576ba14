"""Seeing one claimed step through: keeping its lease, stopping it in time, recording its end."""

import contextlib
import logging
import time
from dataclasses import dataclass

import sqlalchemy as sa

from trajecta.steps import Split
from trajecta_shared import garbage, leases
from trajecta_shared.backend import Backend
from trajecta_shared.errors import OUTAGES, Problem
from trajecta_worker.messages import BEAT_SECONDS, STOP, Done, Setback, Start
from trajecta_worker.pool import Slot

PATIENT_BEATS = 5  # for an abandoned step to reach its next check, before its slot is killed
LOST = Done(Setback(leases.TOO_OFTEN), [])

logger = logging.getLogger(__name__)


@dataclass
class Attempt:
    backend: Backend
    claim: leases.Claim
    slot: Slot
    threads: int
    estimate: float  # of its memory
    measured: float = 0  # the most that it has been seen to take
    _progress: float = 0
    _is_ours: bool = True

    @property
    def memory(self) -> float:
        return max(self.estimate, self.measured)

    def run(self) -> None:
        backend, held, started = self.backend, self.claim, time.monotonic()
        if (done := self._watch()) is LOST:
            self.slot.kill()
        outcome, seconds = done.outcome, time.monotonic() - started
        is_recorded = not isinstance(outcome, Setback) and self._record(outcome, done, seconds)
        fields = {"stage": held.step.stage, "seconds": round(seconds, 3)}
        fields |= {"estimated_bytes": round(self.estimate), "bytes": round(self.measured)}
        logger.info("Step done" if is_recorded else "Step abandoned", extra={"fields": fields})
        if isinstance(outcome, Split) and len(outcome.parts) > 1:
            backend.waker.wake()  # the other workers
        if not is_recorded:
            with contextlib.suppress(*OUTAGES):  # or else they go when the job ends
                backend.files.remove([each["path"] for each in done.saved])
        if isinstance(outcome, Setback):
            if done is not LOST:  # the store needs time to come back, or the disk to be cleared
                self._hold(backend.settings.lease_seconds / (1 if outcome.loss else 4))
            leases.release(backend, held.is_current, outcome.loss)
        if not is_recorded or isinstance(outcome, leases.Success | Problem):
            garbage.tidy(backend, held.job_id)

    def _watch(self) -> Done:
        """Time is counted in beats, so that a laptop's sleep is not taken for a frozen slot."""
        connection, worked = self.slot.connection, 0.0
        silent = abandoned = 0
        with contextlib.suppress(EOFError, OSError):  # it has died
            connection.send(Start(self.claim, self.threads))
            while silent * BEAT_SECONDS < self.backend.settings.lease_seconds:
                silent += 1
                connection.poll(BEAT_SECONDS)
                self.measured = max(self.measured, self.slot.memory())
                while connection.poll():
                    if isinstance(message := connection.recv(), Done):
                        return message
                    self._progress, silent = message, 0
                # A library that holds the GIL keeps the slot from speaking, but not from working.
                if worked < (worked := self.slot.cpu_seconds()):
                    silent = 0
                if not self._renew():
                    connection.send(STOP)
                    if (abandoned := abandoned + 1) > PATIENT_BEATS:
                        break
        logger.warning("A slot has died, or did not answer in time, and is replaced.")
        return LOST

    def _renew(self) -> bool:
        with contextlib.suppress(sa.exc.SQLAlchemyError):  # an outage; the reconciler waits
            self._is_ours = self._is_ours and leases.renew(self.backend, self.claim, self._progress)
        return self._is_ours

    def _hold(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and self._renew():
            time.sleep(BEAT_SECONDS)

    def _record(self, outcome: leases.Outcome, done: Done, seconds: float) -> bool:
        """Wait out a short outage of the database rather than lose finished work."""
        give_up = time.monotonic() + 3 * self.backend.settings.lease_seconds
        in_doubt = False
        while True:
            try:
                # After a failed commit, "not ours any more" may mean that the commit went through.
                is_ours = leases.finish(self.backend, self.claim, outcome, done.saved, seconds)
                return is_ours or in_doubt
            except OUTAGES:
                if time.monotonic() > give_up:
                    raise  # its files may or may not be recorded, so they are left to the sweep
                in_doubt = True
                time.sleep(BEAT_SECONDS)
