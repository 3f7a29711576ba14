"""The participants of a scans dataset, in an order that does not depend on their table's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trajecta.arrays import Floats
from trajecta.connectivity.cleaning import clean
from trajecta.connectivity.spec import ScansSpec, columns_of
from trajecta.control import Control
from trajecta.scans.dataset import repetition_times, texts
from trajecta.tables.dataset import Dataset

KEYS = ("participant_id", "file", "group", "site", "tr")
MOST_CATEGORIES = 20  # of a covariate; text with more is left out


def read_people(dataset: Dataset, spec: ScansSpec) -> pd.DataFrame:
    """`participant`, `group`, `is_case`, `site`, `tr`, and `row` in the dataset."""
    scans = dataset.summary.scans
    assert scans is not None
    people = pd.DataFrame({"participant": texts(dataset, "participant_id")})
    people["group"] = texts(dataset, "group")
    people["is_case"] = people["group"] != spec.control_group(scans)
    people["site"] = texts(dataset, "site") if scans.sites else ""
    people["tr"] = repetition_times(dataset) or np.nan
    return people.sort_values("participant").reset_index(names="row")


def cleaned_courses(
    dataset: Dataset, spec: ScansSpec, people: pd.DataFrame, control: Control
) -> Iterator[Floats]:
    """Of a dataset of time courses. A column that served as a confound is constant afterwards."""
    scans = spec.scans(dataset.summary)
    confounds = columns_of(spec.cleaning.confounds, scans)
    for at, (row, tr) in enumerate(zip(people["row"], people["tr"], strict=True)):
        control.report(at / len(people))
        courses = dataset.matrices[row].T if spec.turns(scans) else dataset.matrices[row]
        cleaned = clean(courses, courses[:, confounds], tr, spec.cleaning)
        if confounds:
            cleaned[:, confounds] = 0
        yield cleaned


def read_covariates(dataset: Dataset, people: pd.DataFrame, names: list[str] | None) -> Floats:
    """Numbers as they are, with NaN for gaps, and a column of 0 and 1 for each category."""
    summary, keys = dataset.summary, [dataset.summary.find(key) for key in KEYS]
    if names is None:
        columns = [column for column in summary.columns if column not in keys]
    else:
        columns = [summary.column(name, "covariates") for name in names]
    parts = [np.empty((len(people), 0))]
    for column in columns:
        if column.kind == "number":
            parts.append(dataset.numbers(column).values[:, None])
            continue
        codes, words = dataset.texts(column)
        if len(words) <= MOST_CATEGORIES:
            parts.append(codes[:, None] == np.argsort(words))
    return np.asarray(np.hstack(parts)[people["row"]], np.float64)
