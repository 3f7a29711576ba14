"""What a worker and its slots tell each other. A slot also sends its progress, as a number."""

from typing import Any, NamedTuple

from trajecta_shared import leases
from trajecta_shared.errors import Problem

BEAT_SECONDS = 0.25
STOP = "stop"


class AbandonedError(Exception):
    """The job was cancelled or erased, or the step went to another worker."""


class Start(NamedTuple):
    claim: leases.Claim
    threads: int


class Setback(NamedTuple):
    """The step is to be tried again. A `loss` costs an attempt, and in the end fails the job."""

    loss: Problem | None = None


class Done(NamedTuple):
    outcome: leases.Outcome | Setback
    saved: list[dict[str, Any]]  # rows for the table of artifacts
