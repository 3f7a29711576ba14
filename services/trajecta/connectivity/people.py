"""The people and scans of a dataset, in an order that does not depend on their table's."""

import numpy as np
import pandas as pd

from trajecta.arrays import Bools
from trajecta.cohort.codes import Doubts, codes_apart
from trajecta.connectivity.options import EVERYONE, ScansSpec
from trajecta.connectivity.sessions import label_sessions
from trajecta.errors import InputError, some
from trajecta.io.scans.dataset import Scanned
from trajecta.io.scans.participants import (
    SITE_NAMES,
    categories_of,
    first_column,
    repetition_times,
    scan_names,
    texts,
)
from trajecta.io.summary import Column, match
from trajecta.io.tables.table import Table

FEWEST_FREQUENCIES = 5


def list_scans(dataset: Scanned, spec: ScansSpec) -> pd.DataFrame:
    """A row for each scan: its `participant`, `session`, `order` of that, `run`, `name` in
    messages, `row` in the dataset, `group`, `is_case`, `outcome`, `site` and `tr`.
    """
    table, summary = dataset.participants, spec.scans(dataset.summary)
    scans = pd.DataFrame({"participant": texts(table, spec.participants.id or summary.id_column)})
    scans = label_sessions(scans, dataset, spec)
    group, control = spec.group_column(table.summary), spec.control_group(summary)
    scans["group"] = categories_of(table, group) if group else EVERYONE
    scans["is_case"] = bool(control) & (
        scans["group"] != match(str(control), list(set(scans["group"])))
    )
    scans["outcome"] = _outcomes(table, spec.outcome) if spec.outcome else np.nan
    by_person = scans.groupby("participant")["outcome"]
    if by_person.count().max() == 1:  # given once for each person, such as on the baseline's row
        scans["outcome"] = by_person.transform("first")
    site = site_column(table, spec)
    scans["site"] = categories_of(table, site.name) if site else ""
    scans["tr"] = repetition_times(dataset) or np.nan
    for within, column, fault in (
        (["participant"], "group", "is in several groups. Give conditions as `session`"),
        (["participant", "session"], "tr", "has runs with different TRs in one session"),
    ):
        if (varies := scans.groupby(within)[column].transform("nunique") > 1).any():
            raise InputError(f"Participant {some(scans['participant'][varies].unique())} {fault}.")
    scans = scans.sort_values(["participant", "order", "run"]).reset_index(names="row")
    details = (scans["session"] + " " + scans["run"]).str.strip()
    return scans.assign(name=scan_names(list(scans["participant"]), list(details)))


def _outcomes(table: Table, name: str) -> np.ndarray:
    if (column := table.summary.column(name, "outcome")).censored:
        raise InputError(f"Column {name!r} has limits such as <5. Give numbers.", field="outcome")
    # ABIDE and others write -9999 for a missing value.
    values = table.numbers(column, missing=[-9999]).values
    if len(np.unique(values[~np.isnan(values)])) < 3:
        raise InputError("It has fewer than three values. Compare groups instead.", field="outcome")
    if codes := codes_apart(values, Doubts(is_answered=False))[0]:
        raise InputError(
            f"In {name!r}, {some(f'{code:g}' for code in codes)} looks like a code for a missing "
            "value. Leave such cells empty.",
            field="outcome",
        )
    return values


def site_column(dataset: Table, spec: ScansSpec) -> Column | None:
    return first_column(dataset, [spec.participants.site] if spec.participants.site else SITE_NAMES)


def about_lengths(people: pd.DataFrame, spec: ScansSpec) -> list[str]:
    """Warnings on scans that are short beside the others, or for the band."""
    found, tr, samples = [], people["tr"].fillna(1), people["samples"]
    lasts = tr * samples
    if (short := lasts < 0.4 * lasts.median()).any():
        found.append(
            f"The scan of participant {some(people['name'][short], 20)} is under two fifths as "
            "long as is usual here, so its figures are less sure."
        )
    fewest = min(map(spec.cleaning.frequencies, samples // people["runs"], tr, strict=True))
    if spec.cleaning.band_pass and fewest < FEWEST_FREQUENCIES:
        found.append(
            f"In some scans the band holds only {fewest} of the frequencies that they resolve, so "
            "correlations will be large by chance."
        )
    return found


def halves(people: pd.DataFrame, training: Bools) -> pd.Series[bool]:
    """Who is a patient, or has an outcome above the median of the `training` people."""
    outcome: pd.Series[float] = people["outcome"]
    if outcome.isna().all():
        return people["is_case"]
    median = float(outcome[training].median())
    return outcome > median if median < outcome[training].max() else outcome == median


def shared_sessions(people: pd.DataFrame) -> Bools:
    """The rows of sessions that all groups had. Others would give the group away."""
    shares = (
        pd.crosstab(people["order"], people["group"])
        / people.groupby("group")["participant"].nunique()
    )
    is_shared = shares.min(axis="columns") >= shares.max(axis="columns") / 2
    if not is_shared.any():
        raise InputError("The groups have no session in common.", field="participants.session")
    return np.asarray(people["order"].map(is_shared))


def about_sessions(people: pd.DataFrame) -> list[str]:
    lopsided = people["session"][~shared_sessions(people)].unique()
    said = f"Session {some(lopsided)} is not used to classify, since some group mostly lacks it."
    sizes = people["session"].value_counts()
    rare = sizes.index[(sizes < 3) & (sizes < sizes.max())]
    return [said] * bool(len(lopsided)) + [
        f"Under three people have session {some(rare)}. Is it misspelt?"
    ] * bool(len(rare))
