"""What an analysis is: a spec, a result, and steps that can run in any process.

A step is a function `step(work, **args)`. The first one, and each `Split.then`, returns either
the result or a new `Split`. Steps pass data through the workspace as plain values: arrays,
tables, and JSON-like dicts and lists of those.
"""

import functools
import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from importlib import metadata
from typing import Any, ClassVar, Generic, Self, TypeVar

import pandas as pd
from pydantic import BaseModel, Field, PrivateAttr

from trajecta.control import Control
from trajecta.errors import InputError, NotFoundError, suggest
from trajecta.schema import Options
from trajecta.tables.dataset import Dataset
from trajecta.tables.summary import Summary


class Inputs(ABC):
    """What can be looked up about a job's inputs, and the bytes and seconds that it may use."""

    memory: int
    core_seconds: float = math.inf

    @abstractmethod
    def summary(self, dataset: str) -> Summary: ...

    @abstractmethod
    def saved_model(self, job: str, model: str | None) -> Any:
        """An earlier job's `Result.saved_model`, or the same as plain data."""


class Spec(Options):
    """Each analysis adds its fields, with `analysis` as a literal."""

    first_step: ClassVar["Step"]

    analysis: str
    dataset: str | None = Field(None, description="The id of an uploaded dataset.")
    seed: int = Field(0, ge=0, lt=2**32)

    def take_inline_data(self) -> Dataset | None:
        """Move data that came inside the spec out of it, so that the spec can be shown."""
        return None

    def required_dataset(self) -> str:
        if self.dataset is None:
            raise InputError("Give the data, as a dataset or inside the spec.", field="dataset")
        return self.dataset

    def datasets(self) -> list[str]:
        return [self.dataset] if self.dataset else []

    def check(self, inputs: Inputs) -> None:
        """Raise InputError for whatever is already known to be wrong, or not to fit in memory."""
        raise NotImplementedError


class Result(BaseModel):
    """A small summary. Whatever grows with the patients is in `tables`."""

    analysis: str
    warnings: list[str] = []
    data_sha256: str = ""
    versions: dict[str, str] = {}
    table_names: list[str] = []

    _load: Callable[[str], Any] = PrivateAttr()

    def attach(self, load: Callable[[str], Any]) -> Self:
        """Connect the result to the values that its steps kept."""
        self._load = load
        return self

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The tables by name; each is built when it is asked for."""
        return _Tables(self)

    def table(self, name: str, model: str | None = None) -> pd.DataFrame:
        if name not in self.table_names:
            raise NotFoundError(f"There is no table {name!r}. {suggest(name, self.table_names)}")
        return self._table(name, model)

    def labels(self, model: str | None = None) -> pd.DataFrame:
        """`patient`, and either `cluster` (from 0; -1 is noise) or the reason in `excluded`."""
        return self.table("labels", model)

    def report(self) -> str:
        """One self-contained HTML page."""
        return str(importlib.import_module("trajecta.report.render").render(self))

    def saved_model(self, model: str | None = None) -> BaseModel:
        raise NotFoundError("This analysis has no model that could place new patients.")

    def distances_name(self, model: str | None) -> str:
        raise NotFoundError("This analysis keeps no distances.")

    def distances(self, model: str | None = None) -> Any:
        """The condensed matrix, in the order of the included patients in `labels`."""
        return self._load(self.distances_name(model))

    def _table(self, name: str, model: str | None) -> pd.DataFrame:
        return pd.DataFrame(self._load(name))


@dataclass(frozen=True)
class _Tables(Mapping[str, pd.DataFrame]):
    result: Result

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self.result.table_names:
            raise KeyError(name)
        return self.result.table(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.result.table_names)

    def __len__(self) -> int:
        return len(self.result.table_names)


@functools.cache
def library_versions(*names: str) -> dict[str, str]:
    return {name: metadata.version(name) for name in ("trajecta", "numpy", "numba", *names)}


AnySpec = TypeVar("AnySpec", bound=Spec)


@dataclass
class Workspace(Inputs, Generic[AnySpec]):
    """A step's only link to the world."""

    is_shared_out: ClassVar[bool] = False  # whether parts can run in several processes

    spec: AnySpec
    control: Control
    memory: int

    @abstractmethod
    def dataset(self, reference: str) -> Dataset: ...

    def summary(self, dataset: str) -> Summary:
        return self.dataset(dataset).summary

    @abstractmethod
    def load(self, name: str) -> Any:
        """A value that an earlier step saved. Do not change it."""

    @abstractmethod
    def save(self, name: str, value: Any, *, keep: bool = False) -> None:
        """With `keep`, the value outlives the job's run, for the result to load."""


@dataclass(frozen=True)
class Step:
    """`function` is "module:name" within this package; `share` is its part of the progress bar."""

    function: str
    stage: str
    share: float
    args: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, function: Callable[..., Any], stage: str, share: float, **args: Any) -> "Step":
        module = function.__module__.removeprefix("trajecta.")
        return cls(f"{module}:{function.__name__}", stage, share, args)

    def run(self, work: Workspace[Any]) -> "Split | Result | None":
        module, name = self.function.split(":")
        outcome = getattr(importlib.import_module(f"trajecta.{module}"), name)(work, **self.args)
        assert outcome is None or isinstance(outcome, Split | Result)
        return outcome


@dataclass(frozen=True)
class Split:
    """Independent parts, and the step that runs once all of them have."""

    parts: list[Step]
    then: Step

    @classmethod
    def in_rounds(cls, rounds: list[list[Step]], then: Step) -> "Split":
        """Each round's parts run once those of the round before have."""
        parts, *later = [each for each in rounds if each]
        if later:
            plain = [[asdict(step) for step in each] for each in later]
            then = Step.of(_next_round, later[0][0].stage, 0, rounds=plain, then=asdict(then))
        return cls(parts, then)


def _next_round(_: Workspace[Any], rounds: list[list[Any]], then: dict[str, Any]) -> Split:
    return Split.in_rounds([[Step(**step) for step in each] for each in rounds], Step(**then))
