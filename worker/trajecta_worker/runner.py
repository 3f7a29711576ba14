"""What a slot does: run one claimed step, and say how it went. It changes no step's row."""

import io
import logging
from dataclasses import dataclass, field
from typing import Any

from trajecta.analysis import Result, Workspace
from trajecta.artifact import Artifact
from trajecta.control import Control, library_threads
from trajecta.errors import InputError
from trajecta.io.dataset import Dataset
from trajecta.registry import parse_spec
from trajecta_shared import dataset_store, leases, result_store
from trajecta_shared.artifacts import Stored
from trajecta_shared.backend import Backend
from trajecta_shared.errors import OUTAGES, Problem, ProblemError, is_disk_full
from trajecta_shared.leases import Claim
from trajecta_shared.task_store import ANSWER, BODY
from trajecta_shared.tasks import Task
from trajecta_worker.messages import AbandonedError, Done, Setback

DISK_FULL = Problem.of(507, "The disk is full. Free some space and try again.")

logger = logging.getLogger(__name__)
audit = logging.getLogger("trajecta_worker.audit")


@dataclass
class Files:
    """Each attempt writes files of its own, which count only once the step is recorded."""

    backend: Backend
    claim: Claim
    saved: dict[str, dict[str, Any]] = field(default_factory=dict)

    def save(self, name: str, value: Any, keep: bool) -> None:
        held = self.claim
        stored = self.backend.files.save(
            f"{held.job_id}/{name}.{held.step_id}.{held.attempt}", value
        )
        self.saved[name] = {"name": name, "keep": keep, **stored._asdict()}

    def load(self, name: str) -> Any:
        files = self.backend.files
        if own := self.saved.get(name):
            return files.load(Stored(*(own[each] for each in Stored._fields)))
        return result_store.read(self.backend, self.claim.job_id, name, files.load)


@dataclass
class StoredWorkspace(Workspace[Any]):
    is_shared_out = True

    backend: Backend
    claim: Claim
    files: Files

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
        return artifact.from_plain(self.files.load(artifact.name))

    def save[Value](self, artifact: Artifact[Value], value: Value) -> None:
        self.files.save(artifact.name, artifact.to_plain(value), artifact.keep)


def run(backend: Backend, held: Claim, control: Control) -> Done:
    files = Files(backend, held)
    try:
        with library_threads(control.threads):
            outcome = _run_task(files) if held.is_task else _run_step(files, control)
    except Exception as error:
        return Done(_explained(error, backend), list(files.saved.values()))
    return Done(outcome, list(files.saved.values()))


def _run_step(files: Files, control: Control) -> leases.Outcome:
    backend, held = files.backend, files.claim
    spec, memory = parse_spec(held.spec), backend.settings.job_memory
    outcome = StoredWorkspace(spec, control, memory, backend, held, files).run(held.step)
    if isinstance(outcome, Result):
        return leases.Success(outcome.model_dump_json(), outcome.verdict)
    return outcome


def _run_task(files: Files) -> leases.Outcome:
    backend, held = files.backend, files.claim
    task = Task.kinds[held.step.function](**held.step.args)
    with result_store.read(backend, held.job_id, BODY, backend.files.open) as body:
        files.save(ANSWER, io.BytesIO(task.run(backend, body)), keep=True)
    return leases.Success()


def _explained(error: Exception, backend: Backend) -> Problem | Setback:
    if isinstance(error, InputError):
        return Problem.from_error(error)
    if isinstance(error, ProblemError):
        return error.problem
    if isinstance(error, MemoryError):
        allowed = backend.settings.job_memory / 1e9
        return Problem.of(507, f"The job ran out of memory; it may use {allowed:.1f} GB.")
    if isinstance(error, AbandonedError):
        return Setback()
    if is_disk_full(error):
        logger.warning("The disk is full")
        return Setback(DISK_FULL)
    if isinstance(error, OUTAGES):
        logger.exception("A store is not available; the step will be tried again")
        return Setback()
    logger.exception("A step failed")
    return Problem.of(500, f"The job failed in Trajecta itself ({type(error).__name__}).")
