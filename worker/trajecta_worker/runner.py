"""Running one claimed step and recording how it went."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any

from trajecta.analysis import Result, Split, Workspace
from trajecta.artifact import Artifact
from trajecta.control import Control, library_threads
from trajecta.errors import InputError
from trajecta.io.dataset import Dataset
from trajecta.registry import parse_spec
from trajecta_shared import dataset_store, garbage, leases, logs, result_store
from trajecta_shared.backend import Backend
from trajecta_shared.errors import OUTAGES, Problem, is_disk_full
from trajecta_shared.leases import Claim
from trajecta_worker.heartbeat import AbandonedError, Heartbeat

logger = logging.getLogger(__name__)
audit = logging.getLogger("trajecta_worker.audit")


@dataclass
class StoredWorkspace(Workspace[Any]):
    """Each attempt writes files of its own, which count only once the step is recorded."""

    is_shared_out = True

    backend: Backend
    claim: Claim
    saved: list[dict[str, Any]] = field(default_factory=list)

    def dataset(self, reference: str) -> Dataset:
        audit.info("Access", extra={"fields": {"dataset_id": reference, "key": self.claim.owner}})
        return dataset_store.load(self.backend, reference)

    def file_name(self, reference: str) -> str | None:
        return dataset_store.name_of(self.backend, reference)

    def examined(self) -> Result:
        with self.backend.db.read() as connection:
            parent_id = result_store.parent_of(connection, self.claim.job_id)
        return result_store.kept(self.backend, self.claim.owner, parent_id or "")

    def saved_model(self, job: str, model: str | None) -> Any:
        audit.info("Access", extra={"fields": {"model_of": job, "key": self.claim.owner}})
        return result_store.kept(self.backend, self.claim.owner, job).saved_model(model)

    def load[Value](self, artifact: Artifact[Value]) -> Value:
        name = artifact.name
        own = [each["path"] for each in self.saved if each["name"] == name]
        path = own[0] if own else result_store.artifact_path(self.backend, self.claim.job_id, name)
        return artifact.from_plain(self.backend.files.load(path))

    def save[Value](self, artifact: Artifact[Value], value: Value) -> None:
        held = self.claim
        path = f"{held.job_id}/{artifact.name}.{held.step_id}.{held.attempt}"
        self.backend.files.save(path, artifact.to_plain(value))
        self.saved.append({"name": artifact.name, "path": path, "keep": artifact.keep})


def run_ready_steps(backend: Backend, worker: str) -> None:
    try:
        while held := leases.claim(backend, worker):
            with logs.about(job_id=held.job_id, step_id=held.step_id, attempt=held.attempt):
                _run(backend, held)
    except Exception:  # such as a database that is down; the lease brings the step back
        logger.exception("The worker could not go on")


def _run(backend: Backend, held: Claim) -> None:
    settings, started = backend.settings, time.monotonic()
    threads = max(1, settings.threads // min(settings.slot_count, held.rivals + 1))
    with Heartbeat(backend, held) as heartbeat:
        control = Control(threads, heartbeat.report)
        work = StoredWorkspace(parse_spec(held.spec), control, settings.job_memory, backend, held)
        try:
            outcome = _attempt(work, held)
            heartbeat.computed()
            recorded = _record(backend, held, outcome, work.saved, time.monotonic() - started)
        except AbandonedError:
            outcome, recorded = None, False
        except OUTAGES:
            logger.exception("A store is not available; the step will be tried again")
            heartbeat.computed()
            time.sleep(settings.lease_seconds / 4)
            leases.give_up(backend, held)
            return  # its files may or may not be recorded, so they are left to the sweep
    fields = {"stage": held.step.stage, "seconds": round(time.monotonic() - started, 3)}
    logger.info("Step done" if recorded else "Step abandoned", extra={"fields": fields})
    if isinstance(outcome, Split):
        backend.waker.wake(max(len(outcome.parts) - 1, 0))
    if not recorded:
        backend.files.remove(*(each["path"] for each in work.saved))
    if not recorded or isinstance(outcome, Result | Problem):
        garbage.tidy(backend, held.job_id)


def _attempt(work: StoredWorkspace, held: Claim) -> leases.Outcome:
    try:
        with library_threads(work.control.threads):
            return held.step.run(work)
    except InputError as error:
        return Problem.from_error(error)
    except MemoryError:
        return Problem.of(507, f"The job ran out of memory; it may use {work.memory / 1e9:.1f} GB.")
    except (AbandonedError, *OUTAGES):
        raise
    except Exception as error:
        if is_disk_full(error):
            work.backend.files.remove(*(each["path"] for each in work.saved))  # room to record it
            return Problem.of(507, "The disk is full. Free some space and submit the job again.")
        if not leases.renew(work.backend, held, 0):  # its files were erased under it
            raise AbandonedError from None
        logger.exception("A step failed")
        return Problem.of(500, f"The job failed in Trajecta itself ({type(error).__name__}).")


def _record(
    backend: Backend,
    held: Claim,
    outcome: leases.Outcome,
    saved: list[dict[str, Any]],
    seconds: float,
) -> bool:
    """Wait out a short outage of the database rather than lose finished work."""
    give_up = time.monotonic() + 3 * backend.settings.lease_seconds
    in_doubt = False
    while True:
        try:
            # After a failed commit, "not ours any more" may mean that the commit went through.
            return leases.finish(backend, held, outcome, saved, seconds) or in_doubt
        except OUTAGES:
            if time.monotonic() > give_up:
                raise
            in_doubt = True
            time.sleep(0.25)
