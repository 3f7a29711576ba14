"""The participants of a scans dataset, in an order that does not depend on their table's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats
from trajecta.connectivity.cleaning import clean
from trajecta.connectivity.missing_regions import complete_part
from trajecta.connectivity.nuisances import MOTION
from trajecta.connectivity.options import ScansSpec, columns_of
from trajecta.connectivity.record import Cleaned
from trajecta.control import Control
from trajecta.errors import InputError, some
from trajecta.io.scans.dataset import Scanned, TimeCourses
from trajecta.io.scans.participants import (
    SITE_NAMES,
    categories_of,
    read_each,
    repetition_times,
    texts,
)
from trajecta.io.scans.regions import describe_regions
from trajecta.io.summary import Column, Scans, match
from trajecta.io.tables.table import Table

FEWEST_FREQUENCIES = 5


class Study(NamedTuple):
    """The people who are analysed, and their cleaned time courses."""

    people: pd.DataFrame
    courses: list[Floats]
    names: list[str]
    has_signal: Bools  # the regions that all of them have
    warnings: list[str]
    cleaned: Cleaned


def read_people(dataset: Scanned, spec: ScansSpec) -> pd.DataFrame:
    """`participant`, `group`, `is_case`, `site`, `tr`, `mean_fd`, and `row` in the dataset."""
    table, named, scans = dataset.participants, spec.participants, dataset.summary.scans
    assert scans is not None
    people = pd.DataFrame({"participant": texts(table, named.id or scans.id_column)})
    if (twice := people["participant"].duplicated()).any():
        message = f"Participant {some(people['participant'][twice].unique())} is listed twice."
        raise InputError(message, field="participants.id")
    people["group"] = categories_of(table, named.group)
    people["is_case"] = people["group"] != match(spec.control, list(people["group"].unique()))
    site = site_column(table, spec)
    people["site"] = categories_of(table, site.name) if site else ""
    people["tr"] = repetition_times(dataset) or np.nan
    people[MOTION] = np.nan  # known once fMRIPrep's confounds are read
    return people.sort_values("participant").reset_index(names="row")


def site_column(dataset: Table, spec: ScansSpec) -> Column | None:
    names = [spec.participants.site] if spec.participants.site else SITE_NAMES
    return next(filter(None, map(dataset.summary.find, names)), None)


def read_study(
    dataset: TimeCourses, spec: ScansSpec, control: Control, needs: list[list[int]] | None = None
) -> Study:
    """Of a dataset of time courses. With `needs`, only those lists of columns matter."""
    scans, people = spec.scans(dataset.summary), read_people(dataset, spec)
    confounds = columns_of(spec.cleaning.confounds, scans)

    def cleaned(at: int) -> Floats:
        control.report(at / len(people))
        raw = dataset.matrices[people["row"].iloc[at]]
        raw = raw.T if spec.turns(scans) else raw
        return clean(raw, raw[:, confounds], people["tr"].iloc[at], spec.cleaning)

    courses = list(read_each(cleaned, {who: at for at, who in enumerate(people["participant"])}))
    columns = np.arange(scans.regions)
    is_used = np.isin(columns, np.concatenate(needs) if needs else columns) & ~np.isin(
        columns, confounds
    )
    names = scans.region_names or [str(region) for region in columns]
    done = Cleaned([names[at] for at in confounds], spec.cleaning.drop_volumes)
    return with_complete_regions(people, courses, scans, names, is_used, needs or [], done)


def with_complete_regions(
    people: pd.DataFrame,
    courses: list[Floats],
    scans: Scans,
    names: list[str],
    used: Bools,
    needs: list[list[int]],
    cleaned: Cleaned,
) -> Study:
    shown = [region.name or "" for region in describe_regions(scans, names)[0]]
    kept, regions, warnings = complete_part(
        courses, people["participant"].tolist(), shown, used, needs
    )
    if gone := set(people["group"]) - set(people["group"][kept]):
        raise InputError(f"Nobody is left of {some(gone)}. {' '.join(warnings)}", field="dataset")
    courses = [each for each, is_kept in zip(courses, kept, strict=True) if is_kept]
    return Study(people[kept].reset_index(drop=True), courses, names, regions, warnings, cleaned)


def about_lengths(people: pd.DataFrame, samples: list[int], spec: ScansSpec) -> list[str]:
    """Warnings on scans that are short beside the others, or for the band."""
    found, tr, ids = [], people["tr"].fillna(1), people["participant"]
    lasts = tr * samples
    if (short := lasts < 0.4 * lasts.median()).any():
        found.append(
            f"The scan of participant {some(ids[short], 20)} is under two fifths as long as is "
            "usual here, so its figures are less sure."
        )
    fewest = min(map(spec.cleaning.frequencies, samples, tr, strict=True))
    if spec.cleaning.band_pass and fewest < FEWEST_FREQUENCIES:
        found.append(
            f"In some scans the band holds only {fewest} of the frequencies that they resolve, so "
            "correlations will be large by chance."
        )
    return found
