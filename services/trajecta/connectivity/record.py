"""What was done with a study's scans, as a result records it."""

import contextlib
from typing import Any

import pandas as pd
from pydantic import BaseModel, Field

from trajecta.connectivity.nuisances import read_nuisances
from trajecta.connectivity.options import ScansSpec
from trajecta.connectivity.study import Study
from trajecta.errors import InputError
from trajecta.io.scans.dataset import Scanned


class ScanRecord(BaseModel):
    listed: int = Field(description="The people in the participants table.")
    without_scan: int = Field(description="How many of them have no file.")
    without_outcome: int = Field(0, description="How many were left out for lack of the outcome.")
    censored: int = Field(0, description="How many were left out for too many censored samples.")
    without_signal: int = Field(0, description="How many for a region without signal.")
    control: str | None = Field(description="The control group, as the table spells it, if any.")
    groups: dict[str, int] = Field(description="The people who were analysed.")
    scans: int | None = Field(None, description="Their runs, if anyone has several.")
    sessions: dict[str, int] = Field({}, description="The people in each, if anyone has several.")
    samples: tuple[int, int] = Field(description="The fewest and most that a scan had left.")
    censored_share: float = Field(0, description="Of the samples of the scans that were analysed.")
    trs: list[float] = Field(description="Their repetition times in seconds, where known.")
    confounds: list[str] = Field(description="Those that were regressed out.")
    most_dropped: int = Field(description="The most first volumes that were dropped from a scan.")


def record_scans(spec: ScansSpec, dataset: Scanned, study: Study[Any]) -> ScanRecord:
    summary, scans, people = spec.scans(dataset.summary), study.scans, study.people
    groups = people.drop_duplicates("participant")["group"].value_counts().sort_index()
    sessions = people.groupby(["order", "session"]).size().droplevel(0)
    return ScanRecord(
        listed=groups.sum() + sum(study.left_out.values()) + len(summary.without_scan),
        without_scan=len(summary.without_scan),
        **study.left_out,
        control=spec.control_group(summary),
        groups=groups.to_dict(),
        scans=len(scans) if len(scans) > groups.sum() else None,
        sessions=sessions.to_dict() if len(sessions) > 1 else {},
        samples=(scans["samples"].min(), scans["samples"].max()),
        censored_share=scans["censored"].sum() / scans[["samples", "censored"]].to_numpy().sum(),
        trs=sorted(scans["tr"].dropna().unique()),
        confounds=study.confounds,
        most_dropped=study.most_dropped,
    )


def who(people: pd.DataFrame) -> list[str]:
    """The columns that name a row in users' tables."""
    return ["participant", "session"] if people["session"].any() else ["participant"]


def participants_table(dataset: Scanned, study: Study[Any], spec: ScansSpec) -> pd.DataFrame:
    """Those who were analysed, with their site, age, sex and motion where the study has those."""
    people = study.people
    further = ["site"] * (people["site"].nunique() > 1) + ["outcome"] * bool(spec.outcome)
    table = people[[*who(people), "group", *further]]
    with contextlib.suppress(InputError):  # such as ages in words, which no analysis needs
        return table.join(read_nuisances(dataset.participants, study, None, spec.outcome))
    return table
