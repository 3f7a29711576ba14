"""Data that arrives inside a spec becomes a dataset like any other."""

from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator

from trajecta.analysis import Spec
from trajecta.cohort.options import VisitOptions
from trajecta.errors import InputError
from trajecta.io import limits
from trajecta.io.tables.reading import read_frame
from trajecta.io.tables.table import Table
from trajecta.series import pack


class InlineData(Spec):
    """A spec whose data may be a dataset, or come with it."""

    visits: list[dict[str, Any]] | None = Field(None, description="The table, a row per object.")
    series: dict[str, list[Any]] | None = Field(None, description="Ready series by patient.")

    @field_validator("series", mode="before")
    @classmethod
    def _each_patient_once(cls, series: Any) -> Any:
        if isinstance(series, dict) and len(set(map(str, series))) < len(series):
            raise InputError("A patient is there twice, as a number and as text.")
        return series

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(data is not None for data in (self.dataset, self.visits, self.series)) > 1:
            raise InputError("Give only one of dataset, visits and series.")
        return self

    def take_inline_data(self) -> Table | None:
        return self._take_data(None)

    def _take_data(self, channels: list[str] | None) -> Table | None:
        visits, series, self.visits, self.series = self.visits, self.series, None, None
        if series is not None:
            return _series_dataset(series, channels)
        return None if visits is None else _visits_dataset(visits)


class InlineVisits(VisitOptions, InlineData):
    """One that names the biomarkers. Those of ready series need no names."""

    def take_inline_data(self) -> Table | None:
        dataset = self._take_data(self.biomarkers)
        if dataset and dataset.summary.kind == "series":
            self.biomarkers = [column.name for column in dataset.summary.columns[1:]]
        return dataset


def _visits_dataset(visits: list[dict[str, Any]]) -> Table:
    if not visits:
        raise InputError("There are no visits.", field="visits")
    limits.check_shape(len(visits), len({name for visit in visits for name in visit}))
    return read_frame(pd.DataFrame(visits, dtype=object))


def _series_dataset(series: dict[str, list[Any]], names: list[str] | None) -> Table:
    """A row per step: the patient, then the channels."""
    packed = pack(list(series.values()), list(series))
    count = packed.channels
    names = names or (["value"] if count == 1 else [f"channel_{at}" for at in range(count)])
    if len(names) != count:
        raise InputError(f"Name each of the series' {count} channels.", field="biomarkers")
    frame = pd.DataFrame(packed.values, columns=names)
    frame.insert(0, "patient", np.array(list(series), object)[packed.owners], allow_duplicates=True)
    return read_frame(frame, "series")
