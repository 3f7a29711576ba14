"""Checking a spec and reading its data as its job would, without fitting anything."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trajecta.advice import doubts
from trajecta.advice.cohorts import look_at_cohort, read_cohort
from trajecta.advice.look import Look, Suspicion
from trajecta.advice.scans import look_at_scans
from trajecta.analyses.assign.spec import AssignSpec
from trajecta.analysis import Inputs, Result, Spec, Workspace
from trajecta.artifact import Artifact
from trajecta.cohort.options import VisitOptions
from trajecta.connectivity.options import ScansSpec
from trajecta.control import Control
from trajecta.errors import InputError
from trajecta.io.dataset import Dataset
from trajecta.io.tables.cells import encode
from trajecta.io.tables.table import NotANumberError, Table

MOST_ROWS = 200_000  # beyond which a sample of the patients is looked at
MOST_DOUBTS = 20


@dataclass
class _Looking(Workspace[Any]):
    """It keeps nothing."""

    inputs: Inputs
    read: Callable[[str], Dataset]

    def dataset(self, reference: str) -> Dataset:
        return self.read(reference)

    def saved_model(self, job: str, model: str | None) -> Any:
        return self.inputs.saved_model(job, model)

    def save[Value](self, artifact: Artifact[Value], value: Value) -> None:
        pass

    def load[Value](self, artifact: Artifact[Value]) -> Value:
        raise NotImplementedError

    def file_name(self, reference: str) -> str:
        raise NotImplementedError

    def examined(self) -> Result:
        raise NotImplementedError


def preview(spec: Spec, inputs: Inputs, load: Callable[[str], Dataset]) -> Look:
    """Raises what the job would. Values that could be declared missing are asked about instead."""
    with contextlib.suppress(NotANumberError):  # reading meets it again, and knows the cells
        spec.check(inputs)
    work = _Looking(spec, Control(1), inputs.memory, inputs, load)
    if isinstance(spec, ScansSpec):
        return look_at_scans(work)
    if isinstance(spec, AssignSpec):
        return _look_at_visits(work, spec.preparation(spec.saved_model(inputs)))
    return _look_at_visits(work, spec) if isinstance(spec, VisitOptions) else Look()


def _look_at_visits(work: _Looking, options: VisitOptions) -> Look:
    """Each doubtful value is taken as missing for the while, so that all are found at once."""
    name, load = work.spec.required_dataset(), work.read
    sample = _sample(whole := work.table(name), options)
    work = replace(work, read=lambda each: sample if each == name else load(each))
    trial, suspicious = options, list[Suspicion]()
    while True:
        try:
            read = read_cohort(work)
            break
        except InputError as error:
            if error.doubt is None or len(suspicious) == MOST_DOUBTS:
                if suspicious:
                    return Look(suspicious=suspicious)
                raise
            suspicious.append(doubts.about_doubt(options, error.doubt))
            changed = {"missing": doubts.as_missing(trial, error.doubt.name, error.doubt.values)}
            trial, work.spec = (
                trial.model_copy(update=changed),
                work.spec.model_copy(update=changed),
            )
    look = look_at_cohort(read)
    look.suspicious = suspicious + [
        each
        for name in read.biomarkers
        for each in doubts.about_extremes(options, read.visits, name)
    ]
    if sample is not whole:
        look.facts.append("That is among a sample of the patients, since the table is large.")
    return look


def _sample(table: Table, options: VisitOptions) -> Table:
    if table.summary.rows <= MOST_ROWS or options.columns is None:
        return table
    patient, _ = encode(
        table.cells(table.summary.column(options.columns.patient, "columns.patient"))
    )
    return table.take(np.flatnonzero(patient % -(-len(patient) // MOST_ROWS) == 0).tolist())
