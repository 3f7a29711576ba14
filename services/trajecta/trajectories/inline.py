"""Data that arrives inside a spec becomes a dataset like any other."""

from typing import Any

import numpy as np
import pandas as pd

from trajecta.distance.series import pack
from trajecta.errors import InputError
from trajecta.tables import limits
from trajecta.tables.dataset import Dataset
from trajecta.tables.reading import read_frame


def visits_dataset(visits: list[dict[str, Any]]) -> Dataset:
    if not visits:
        raise InputError("There are no visits.", field="visits")
    limits.check_shape(len(visits), len({name for visit in visits for name in visit}))
    return read_frame(pd.DataFrame(visits, dtype=object))


def series_dataset(series: dict[str, list[Any]], names: list[str] | None) -> Dataset:
    """A row per step: the patient, then the channels."""
    packed = pack(list(series.values()), list(series))
    count = packed.channels
    names = names or (["value"] if count == 1 else [f"channel_{at}" for at in range(count)])
    if len(names) != count:
        raise InputError(f"Name each of the series' {count} channels.", field="biomarkers")
    frame = pd.DataFrame(packed.values, columns=names)
    frame.insert(0, "patient", np.array(list(series), object)[packed.owners], allow_duplicates=True)
    return read_frame(frame, "series")
