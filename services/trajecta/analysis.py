"""What an analysis is: a spec, a result, and the workspace that its steps run in."""

import functools
import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self
from urllib.parse import quote

import pandas as pd
from pydantic import BaseModel, Field, PrivateAttr

from trajecta.arrays import Floats
from trajecta.artifact import Artifact, Load
from trajecta.control import Control
from trajecta.errors import InputError, NotFoundError, suggest
from trajecta.io.dataset import Dataset, ScanDataset, table_of
from trajecta.io.summary import Summary
from trajecta.io.tables.table import Table
from trajecta.io.writing import to_csv, to_zip
from trajecta.schema import Options
from trajecta.steps import Split, Step


class Inputs(ABC):
    """What can be looked up about a job's inputs, and the bytes and seconds that it may use."""

    memory: int
    core_seconds: float = math.inf
    # What the job has asked for so far. Workers plan by these.
    estimated_seconds = estimated_bytes = 0.0

    def require(self, seconds: float, size: float, advice: str, field: str = "methods") -> None:
        """Refuse a job that would take too many seconds of one core, or too many bytes."""
        self.estimated_seconds += float(seconds)
        self.expect(size)
        if size > self.memory:
            needed = f"{size / 1e9:,.1f} GB; it may use {self.memory / 1e9:.1f} GB"
        elif seconds > self.core_seconds:
            needed = f"{seconds / 3600:,.1f} core-hours; it may use {self.core_seconds / 3600:g}"
        else:
            return
        raise InputError(f"The job needs about {needed}. {advice}", field=field)

    def expect(self, size: float) -> None:
        """Memory that workers should plan for, though the job adapts to what there is."""
        self.estimated_bytes = max(self.estimated_bytes, float(size))

    @abstractmethod
    def summary(self, dataset: str) -> Summary: ...

    @abstractmethod
    def saved_model(self, job: str, model: str | None) -> Any:
        """An earlier job's `Result.saved_model`, or the same as plain data."""


class Spec(Options):
    """Each analysis adds its fields, with `analysis` as a literal."""

    first_step: ClassVar[Step]

    analysis: str
    dataset: str | None = Field(None, description="The id of an uploaded dataset.")
    name: str | None = Field(None, max_length=200, description="For lists of jobs, and reports.")
    seed: int = Field(
        0,
        ge=0,
        lt=2**32,
        description="For all that is random. The same data, spec and seed give the same result.",
    )

    def take_inline_data(self) -> Dataset | None:
        """Move data that came inside the spec out of it, so that the spec can be shown."""
        return None

    def required_dataset(self) -> str:
        if self.dataset is None:
            raise InputError("Give the data, as a dataset or inside the spec.", field="dataset")
        return self.dataset

    def datasets(self) -> list[str]:
        return [self.dataset] if self.dataset else []

    def jobs(self) -> list[str]:
        """Those whose models this one needs."""
        return []

    def check(self, inputs: Inputs) -> None:
        """Raise InputError for whatever is already known to be wrong, or not to fit in memory."""
        raise NotImplementedError


class File(NamedTuple):
    """One file of a result."""

    name: str
    route: str  # where a service has it, below the job's own address
    write: Callable[[Path], object]


def _file(name: str, route: str, content: Callable[[], bytes]) -> File:
    return File(name, route, lambda path: path.write_bytes(content()))


def text_file(name: str, route: str, text: Callable[[], str]) -> File:
    return _file(name, route, lambda: text().encode())


class Overview(NamedTuple):
    """A result in a few lines, with a table between them."""

    above: list[str]
    table: pd.DataFrame
    below: list[str]


# Gives the table of this name, and calls the function only if it has not been kept.
Once = Callable[[str, Callable[[], pd.DataFrame]], pd.DataFrame]


# Gives the result of the step that examines the model of this id, and runs it only once.
Examine = Callable[[str, "Step"], "Result"]


def _every_time(_name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    return compute()


class Result(BaseModel):
    """A small summary. Whatever grows with the patients is in `tables`."""

    analysis: str
    spec: Spec
    warnings: list[str] = Field([], description="What a reader of the result must know.")
    data_sha256: str = Field("", description="The hash of the data that was analysed.")
    versions: dict[str, str] = Field({}, description="Of Trajecta and the libraries that it used.")
    file_names: list[str] = Field([], description="Of the data, and of any second table.")
    table_names: list[str] = Field([], description="The tables that can be asked for.")

    _load: Load = PrivateAttr()
    _once: Once = PrivateAttr()
    _examine: Examine | None = PrivateAttr()

    def attach(self, load: Load, once: Once = _every_time, examine: Examine | None = None) -> Self:
        """Connect the result to the values that its steps kept."""
        self._load, self._once, self._examine = load, once, examine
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

    def about(self, model: str | None) -> Self:
        """The result as it is for one of its models: with that model's verdict and survival."""
        if model is not None:
            raise NotFoundError("This analysis has no models to choose from.")
        return self

    @property
    def verdict(self) -> str | None:
        """Whether the groups or states are real, where there is one answer to that."""
        return None

    def finding(self, model: str | None = None) -> list[str]:
        """The paragraphs that the report begins with."""
        return list(self._report_module().build(self.about(model)).finding)

    def model_names(self) -> dict[str, str]:
        """The models that can be asked for by id, each in a few words."""
        return {}

    def report(self, model: str | None = None) -> str:
        """One self-contained HTML page."""
        return str(self._rendered("page", model))

    def docx(self, model: str | None = None) -> bytes:
        """The report as a Word file."""
        return bytes(self._rendered("word", model))

    def figures(self, model: str | None = None) -> dict[str, str]:
        """The report's figures as SVG, by file name."""
        return dict(self._rendered("drawing", model))

    def overview(self) -> Overview:
        """From the summary alone, in the words of the report."""
        overview: Overview = self._report_module().overview(self)
        return overview

    def files(self) -> list[File]:
        """What `trajecta run` writes."""
        tables = [
            File(f"{name}.csv", f"tables/{name}", functools.partial(self._write_table, name))
            for name in self.table_names
        ]
        summary = text_file("result.json", "result", lambda: self.model_dump_json(indent=1))
        return [summary, *tables, text_file("report.html", "report", self.report)]

    def further_reports(self, model: str | None, for_manuscript: bool) -> list[File]:
        """Those that `trajecta run` writes when it is asked to."""
        end, query = (f"-{model}", f"&model={quote(model)}") if model else ("", "")
        forms: dict[str, tuple[str, Callable[[], bytes]]] = {}
        if model:
            forms["html"] = f"report{end}.html", lambda: self.report(model).encode()
        if for_manuscript:
            forms["docx"] = f"report{end}.docx", lambda: self.docx(model)
            forms["svg"] = f"figures{end}.zip", lambda: to_zip(self.figures(model))
        return [_file(name, f"report?format={f}{query}", make) for f, (name, make) in forms.items()]

    def saved_model(self, model: str | None = None) -> BaseModel:
        raise NotFoundError("This analysis has no model that could place new patients.")

    def distances_artifact(self, model: str | None) -> Artifact[Floats]:
        raise NotFoundError("This analysis keeps no distances.")

    def distances(self, model: str | None = None) -> Floats:
        """The condensed matrix, in the order of the included patients in `labels`."""
        return self._load(self.distances_artifact(model))

    def _table(self, name: str, model: str | None) -> pd.DataFrame:
        return pd.DataFrame(self._load(kept_table(name)))

    def _write_table(self, name: str, path: Path) -> None:
        path.write_bytes(to_csv(self.table(name)))

    def _examined(self, model: str, step: Step) -> Self:
        assert self._examine is not None, "steps do not examine other models"
        found = self._examine(model, step)
        assert isinstance(found, type(self))
        return found

    def _rendered(self, form: str, model: str | None) -> Any:
        """The modules are named, since they import this one."""
        result, forms = self.about(model), importlib.import_module(f"trajecta.report.{form}")
        return forms.render(self._report_module().build(result).completed(result))

    def _report_module(self) -> Any:
        return importlib.import_module(f"trajecta.analyses.{self.analysis}.report")


def kept_table(name: str) -> Artifact[pd.DataFrame]:
    """A table that a step saves as users will get it."""
    return Artifact(name, pd.DataFrame, keep=True)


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


@dataclass
class Workspace[AnySpec: Spec](Inputs):
    """A step's only link to the world."""

    is_shared_out: ClassVar[bool] = False  # whether parts can run in several processes

    spec: AnySpec
    control: Control
    memory: int

    @abstractmethod
    def dataset(self, reference: str) -> Dataset: ...

    @abstractmethod
    def file_name(self, reference: str) -> str | None:
        """Empty for data that came from no file, and None for a dataset that has been erased."""

    @abstractmethod
    def examined(self) -> Result:
        """For the steps that examine one of its models. They can load what it kept."""

    def run(self, step: Step) -> Split | Result | None:
        outcome: Split | Result | None = step.load()(self, **step.args)
        if isinstance(outcome, Result) and not outcome.file_names:
            outcome.file_names = list(filter(None, map(self.file_name, self.spec.datasets())))
        return outcome

    def has_data(self) -> bool:
        return None not in map(self.file_name, self.spec.datasets())

    def summary(self, dataset: str) -> Summary:
        return self.dataset(dataset).summary

    def table(self, reference: str) -> Table:
        return table_of(self.dataset(reference))

    def scans(self, reference: str) -> ScanDataset:
        dataset = self.dataset(reference)
        assert not isinstance(dataset, Table), "the spec's check refuses a table"
        return dataset

    @abstractmethod
    def load[Value](self, artifact: Artifact[Value]) -> Value:
        """What an earlier step saved. Do not change it."""

    @abstractmethod
    def save[Value](self, artifact: Artifact[Value], value: Value) -> None: ...
