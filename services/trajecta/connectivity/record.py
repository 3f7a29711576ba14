"""What was done with a study's scans, as a result records it."""

import contextlib
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel, Field

from trajecta.connectivity.nuisances import read_nuisances
from trajecta.connectivity.options import ScansSpec
from trajecta.errors import InputError
from trajecta.io.scans.dataset import Scanned


class Cleaned(NamedTuple):
    confounds: list[str]
    most_dropped: int  # first volumes


class ScanRecord(BaseModel):
    listed: int = Field(description="The people in the participants table.")
    without_scan: int = Field(description="How many of them have no file.")
    without_signal: int = Field(description="How many were left out for a region without signal.")
    control: str = Field(description="The control group, as the table spells it.")
    groups: dict[str, int] = Field(description="The people who were analysed.")
    samples: tuple[int, int] = Field(description="The fewest and most that a scan had left.")
    trs: list[float] = Field(description="Their repetition times in seconds, where known.")
    confounds: list[str] = Field(description="Those that were regressed out.")
    most_dropped: int = Field(description="The most first volumes that were dropped from a scan.")


def record_scans(
    spec: ScansSpec, dataset: Scanned, people: pd.DataFrame, samples: list[int], cleaned: Cleaned
) -> ScanRecord:
    scans, scanned = spec.scans(dataset.summary), dataset.summary.rows
    return ScanRecord(
        listed=scanned + len(scans.without_scan),
        without_scan=len(scans.without_scan),
        without_signal=scanned - len(people),
        control=spec.control_group(scans),
        groups=people["group"].value_counts().sort_index().to_dict(),
        samples=(min(samples), max(samples)),
        trs=sorted(people["tr"].dropna().unique()),
        **cleaned._asdict(),
    )


def participants_table(dataset: Scanned, people: pd.DataFrame) -> pd.DataFrame:
    """Those who were analysed, with their site, age, sex and motion where the study has those."""
    table = people[["participant", "group", *["site"] * (people["site"].nunique() > 1)]]
    with contextlib.suppress(InputError):  # such as ages in words, which no analysis needs
        return table.join(read_nuisances(dataset.participants, people, None))
    return table
