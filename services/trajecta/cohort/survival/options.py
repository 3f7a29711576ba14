"""The `survival` part of a spec."""

from typing import Literal

from pydantic import Field

from trajecta.cohort.options import Covariates, Missing, as_covariates
from trajecta.schema import Options


class SurvivalOptions(Options):
    time: str = Field(description="The column with the time of the event, or of censoring.")
    last_contact: str | None = Field(None, description="Gives the time where `time` is empty.")
    status: str = Field(description="The column that says which it was.")
    event: float | str | Missing = Field(description="The status, or statuses, of the event.")
    censored: float | str | Missing | None = Field(
        None, description="By default 0, or the only other status. The rest are competing events."
    )
    landmark: float | None = Field(
        None, description="By default the time by which most patients have min_visits values."
    )
    scale: float = Field(1, gt=0, description="Turns survival times into the visits' unit.")
    clock: Literal["auto", "since_origin", "since_first_visit", "visit_clock"] = Field(
        "auto", description="What the times count from. On the visits' clock, an age is an age."
    )
    adjust_for: Covariates | None = Field(
        None, description="For the Cox model. By default the covariates known at the landmark."
    )

    def descriptors(self) -> list[tuple[str, str]]:
        named = [("time", self.time), ("status", self.status), ("last_contact", self.last_contact)]
        named += [("adjust_for", each.column) for each in as_covariates(self.adjust_for or [])]
        return [(f"survival.{field}", name) for field, name in named if name]
