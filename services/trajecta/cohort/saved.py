"""What any saved model keeps of how its cohort was read, so that new patients are read alike."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from trajecta.arrays import Ints
from trajecta.cohort.cohort import Biomarker, Cohort, read_biomarker
from trajecta.cohort.options import Preparation, TimeOrigin
from trajecta.cohort.origin import follow_origin
from trajecta.cohort.summary import CohortSummary, StudyDates
from trajecta.cohort.units import spelling
from trajecta.cohort.visits import Visits, read_visits
from trajecta.errors import InputError
from trajecta.io.tables.table import Table
from trajecta.schema import finite


class Sketch(BaseModel):
    """A cluster, in a few figures."""

    cluster: int = Field(description="From 0; -1 is noise.")
    patients: int = Field(description="How many it has.")
    first: dict[str, float | None] = Field(description="The median first value of each biomarker.")
    last: dict[str, float | None] = Field(description="The median last one.")


class Origin(BaseModel):
    """The job that fitted a model."""

    name: str | None = Field(description="If its spec gave one.")
    file_names: list[str] = Field(description="Of its data.")
    clusters: list[Sketch] = Field(description="In its cohort.")
    verdict: str | None = Field(description="On this model, if it was tested.")


def sketch(cohort: Cohort, labels: Ints) -> list[Sketch]:
    observed = cohort.observed
    by_patient = pd.DataFrame(observed.values, columns=cohort.summary.biomarkers).groupby(
        observed.owners
    )
    first, last = (end.groupby(labels).median() for end in (by_patient.first(), by_patient.last()))
    return [
        Sketch(
            cluster=cluster,
            patients=size,
            first={name: finite(value) for name, value in first.loc[cluster].items()},
            last={name: finite(value) for name, value in last.loc[cluster].items()},
        )
        for cluster, size in zip(*np.unique(labels, return_counts=True), strict=True)
    ]


class SavedReading(BaseModel):
    origin: Origin | None = Field(None, description="Null in models of earlier versions.")
    model: str = Field(description="Its id in the job that fitted it.")
    kind: Literal["table", "series"] = Field(description="The data that it was fitted to.")
    preparation: Preparation = Field(description="With the timeline and origin that were used.")
    time_unit: str | None = Field(description="Where the data stated one.")
    dates: StudyDates | None = Field(None, description="Where time counted from one day.")
    units: dict[str, str] = Field({}, description="Of the biomarkers, where the data stated them.")
    ranges: dict[str, tuple[float, float]] = Field({}, description="To tell codes from values.")

    def open(self, dataset: Table, options: Preparation, origin: TimeOrigin = "auto") -> Visits:
        """New patients' visits, on the model's clock."""
        visits = read_visits(dataset, options, self.time_unit)
        ours, theirs = visits.time_unit, self.time_unit
        if ours and theirs and ours != theirs:
            message = f"The model counts time in {theirs}, and this data in {ours}."
            raise InputError(message, field="columns.time")
        if ours and not theirs:
            visits.warn(
                [f"This data counts time in {ours}, and the model's is taken to be that too."]
            )
        visits.usual_ranges = self.ranges
        visits.warn(follow_origin(visits, self.preparation.time_origin, self.dates, origin))
        return visits

    def read_biomarkers(self, visits: Visits) -> dict[str, Biomarker]:
        """The channels of ready series are taken in order."""
        names = self.preparation.biomarkers or []
        channels = [column.name for column in visits.dataset.summary.columns[1:]]
        columns = zip(names, channels if self.kind == "series" else names, strict=True)
        found = {name: read_biomarker(visits, at, self.is_discrete(name)) for name, at in columns}
        for name in visits.units.keys() & self.units.keys():
            ours, theirs = visits.units[name], self.units[name]
            if spelling(ours) != spelling(theirs):
                message = f"The model has {name!r} in {theirs!r}, and this data in {ours!r}."
                raise InputError(f"{message} Convert it, or spell it alike.", field="columns.unit")
        return found

    def is_discrete(self, biomarker: str) -> bool:
        return False


def reading_of(cohort: CohortSummary, spec: Preparation, others: list[str]) -> dict[str, Any]:
    """Those fields, for a job's cohort. `others` are the variables that are no biomarkers."""
    options = spec.model_dump(include=set(Preparation.model_fields))
    options["biomarkers"] = cohort.biomarkers
    options["divide_by"] = {k: v for k, v in spec.divide_by.items() if k in cohort.biomarkers}
    if spec.columns:
        options["timeline"] = cohort.timeline or "as_observed"
        options["time_origin"] = cohort.time_origin
    if spec.columns and not spec.columns.time:
        # A covariate such as bili_limit is no visit of bili, also where it is not read.
        options["visit_times"] = dict.fromkeys(others) | spec.visit_times
    return {
        "kind": "table" if spec.columns else "series",
        "preparation": Preparation(**options),
        "time_unit": cohort.time_unit,
        "dates": cohort.dates,
        "units": cohort.units,
        "ranges": {name: each.range for name, each in cohort.values.items() if each.range},
    }
