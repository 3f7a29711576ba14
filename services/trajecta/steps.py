"""The pieces of work that an analysis is made of, as plain data that any process can run.

A step is a function `step(work, **args)`. The first one, and each `Split.then`, returns either
the result or a new `Split`. Steps pass data through the workspace, as artifacts.
"""

import importlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Step:
    """`function` is "module:name" within `trajecta`; `share` is its part of the progress bar."""

    function: str
    stage: str
    share: float
    args: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, function: Callable[..., Any], stage: str, share: float, **args: Any) -> Step:
        module = function.__module__.removeprefix("trajecta.")
        return cls(f"{module}:{function.__name__}", stage, share, args)

    def load(self) -> Callable[..., Any]:
        module, name = self.function.split(":")
        function: Callable[..., Any] = getattr(importlib.import_module(f"trajecta.{module}"), name)
        return function


@dataclass(frozen=True)
class Split:
    """Independent parts, and the step that runs once all of them have."""

    parts: list[Step]
    then: Step
    at_once: int = 1  # that one process has the memory for, if the parts gain little from threads

    @classmethod
    def in_rounds(cls, rounds: list[list[Step]], then: Step) -> Split:
        """Each round's parts run once those of the round before have."""
        parts, *later = [each for each in rounds if each]
        if later:
            plain = [[asdict(step) for step in each] for each in later]
            then = Step.of(_next_round, later[0][0].stage, 0, rounds=plain, then=asdict(then))
        return cls(parts, then)


def _next_round(_work: object, rounds: list[list[Any]], then: dict[str, Any]) -> Split:
    return Split.in_rounds([[Step(**step) for step in each] for each in rounds], Step(**then))
