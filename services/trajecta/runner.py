"""Running an analysis in this process, with the same steps that workers run."""

import concurrent.futures
import dataclasses
import functools
import os
import threading
import warnings
from collections import ChainMap
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from trajecta.analysis import Result, Spec, Workspace
from trajecta.artifact import Artifact
from trajecta.control import Control, library_threads
from trajecta.errors import InputError
from trajecta.io.dataset import Dataset
from trajecta.io.reading import read_path
from trajecta.io.tables.reading import read_frame
from trajecta.io.tables.table import Table
from trajecta.machine import available_cores, available_memory
from trajecta.registry import parse_spec
from trajecta.schema import read_json
from trajecta.steps import Split, Step

Data = pd.DataFrame | str | os.PathLike[str]


@dataclass
class _InMemory(Workspace[Any]):
    datasets: Mapping[str, Dataset]
    sources: Mapping[str, Data | Result]
    scratch: dict[str, Any]
    kept: MutableMapping[str, Any]
    earlier: Result | None = None

    def dataset(self, reference: str) -> Dataset:
        return self.datasets[reference]

    def file_name(self, reference: str) -> str:
        if self.earlier:  # which has the names, if there are any
            return ""
        source = self.sources.get(reference, reference)
        return Path(source).name if isinstance(source, str | os.PathLike) else ""

    def examined(self) -> Result:
        assert self.earlier is not None
        return self.earlier.model_copy()

    def saved_model(self, job: str, model: str | None) -> Any:
        if isinstance(source := self.sources.get(job, job), Result):
            return source.saved_model(model)
        if not (path := Path(str(source))).is_file():
            raise InputError("Here, `job` is a result in `others` or the path of a model.json.")
        saved = read_json(path.read_bytes())
        if model and isinstance(saved, dict) and saved.get("model") != model:
            raise InputError("That file holds another model.", field="model")
        return saved

    def load[Value](self, artifact: Artifact[Value]) -> Value:
        value: Value = _look_up(self.kept if artifact.keep else self.scratch, artifact)
        return value

    def save[Value](self, artifact: Artifact[Value], value: Value) -> None:
        (self.kept if artifact.keep else self.scratch)[artifact.name] = value


def run(
    spec: Spec | Mapping[str, Any],
    data: Data | None = None,
    *,
    others: Mapping[str, Data | Result] | None = None,
    sheet: str | None = None,
    atlas: str | None = None,
    threads: int | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> Result:
    """Run an analysis on a DataFrame or a file, or on the data inside the spec.

    Parameters
    ----------
    spec : dict
        As `POST /jobs` takes it, without `dataset`.
    data : DataFrame or path, optional
    others : dict, optional
        Any other dataset or job that the spec names is looked up here, or else read as a path.
    sheet : str, optional
        For data in a workbook that has several.
    atlas : str, optional
        For a zip with time courses of several.
    threads : int, optional
        By default all cores. The result does not depend on it.
    progress : callable, optional
        It is called with a share from 0 to 1, and the stage.

    Returns
    -------
    Result
        The summary, with `labels()`, `tables` and `report()`.

    Examples
    --------
    >>> series = {"a": [1, 1, 1], "b": [1, 2, 1], "c": [1, 5, 9], "d": [2, 5, 8]}
    >>> run({"series": series, "methods": [{"k": 2}]}).labels()["cluster"].tolist()
    [0, 0, 1, 1]
    """
    spec = spec.model_copy() if isinstance(spec, Spec) else parse_spec(spec)
    sources = dict(others or {})
    if (inline := spec.take_inline_data()) is not None and data is not None:
        raise InputError("The data is given twice: in the spec and beside it.")
    if inline is not None or data is not None:
        spec.dataset = "data"
        sources["data"] = pd.DataFrame() if data is None else data  # which no file holds
    datasets = {
        name: inline
        if inline and name == "data"
        else _read(sources.get(name, name), *(sheet, atlas) * (name == spec.dataset))
        for name in spec.datasets()
    }
    control = Control(threads or available_cores())
    work = _InMemory(spec, control, available_memory(), datasets, sources, {}, {})
    spec.check(work)
    result = _run_from(spec.first_step, work, progress)
    tables = {name: each for name, each in datasets.items() if isinstance(each, Table)}
    examiner = _Examiner(spec, tables, work.kept, result.model_copy(), control.threads)
    return result.attach(functools.partial(_look_up, work.kept), examine=examiner)


@dataclass
class _Examiner:
    """Runs the steps for another of a result's models when it is first asked for."""

    spec: Spec
    datasets: Mapping[str, Dataset]
    kept: MutableMapping[str, Any]
    result: Result
    threads: int
    found: dict[str, Result] = field(default_factory=dict)

    def __call__(self, model: str, step: Step) -> Result:
        if model not in self.found:
            kept, control = ChainMap({}, self.kept), Control(self.threads)
            work = _InMemory(
                self.spec, control, available_memory(), self.datasets, {}, {}, kept, self.result
            )
            result = _run_from(step, work, None)
            self.found[model] = result.attach(functools.partial(_look_up, kept), examine=self)
        return self.found[model]


def _run_from(
    first: Step, work: _InMemory, progress: Callable[[float, str], None] | None
) -> Result:
    control, shares = work.control, dict[object, float]()
    reporting, failed = threading.Lock(), threading.Event()

    def execute(step: Step, threads: int) -> Split | Result | None:
        def report(share: float) -> None:
            if failed.is_set():
                raise concurrent.futures.CancelledError
            with reporting:
                shares[own] = max(share * step.share, shares.get(own, 0))
                if progress:
                    progress(min(sum(shares.values()), 0.99), step.stage)

        own = object()
        report(0)
        outcome = dataclasses.replace(work, control=Control(threads, report)).run(step)
        with reporting:
            shares[own] = step.share
        return outcome

    def side_by_side(parts: list[Step], count: int) -> None:
        with library_threads(1), concurrent.futures.ThreadPoolExecutor(count) as pool:
            running = [pool.submit(execute, part, control.threads // count) for part in parts]
            try:
                for each in concurrent.futures.as_completed(running):
                    each.result()
            except BaseException:
                failed.set()  # so that the others stop at their next report
                raise

    def alone(step: Step) -> Split | Result | None:
        with library_threads(control.threads):
            return execute(step, control.threads)

    with warnings.catch_warnings():  # steps may add filters
        outcome = alone(first)
        while isinstance(outcome, Split):
            if (count := min(outcome.at_once, control.threads, len(outcome.parts))) > 1:
                side_by_side(outcome.parts, count)
            else:
                for part in outcome.parts:
                    alone(part)
            outcome = alone(outcome.then)
    assert outcome is not None
    return outcome


def _look_up(values: Mapping[str, Any], artifact: Artifact[Any]) -> Any:
    return values[artifact.name]


def _read(data: Data | Result, sheet: str | None = None, atlas: str | None = None) -> Dataset:
    if isinstance(data, Result):
        raise InputError("A result is no dataset.")
    return (
        read_frame(data) if isinstance(data, pd.DataFrame) else read_path(Path(data), sheet, atlas)
    )
