"""The `survival` part of a result."""

from pydantic import BaseModel, Field


class HazardRatio(BaseModel):
    term: str
    hazard_ratio: float
    low: float
    high: float
    p_value: float
    proportional_p_value: float | None = Field(
        None, description="Small if the hazard ratio changes with time."
    )


class Survival(BaseModel):
    """Each patient is at risk or in one count of those left out. Older results lack some counts."""

    model: str
    landmark: float
    clock: str = Field(description="How the survival times were read.")
    at_risk: list[int] = Field(description="Per cluster, at the landmark.")
    events: list[int]
    competing_events: list[int]
    without_outcome: int
    ended_before_entry: int | None = Field(None, description="Before their first visit.")
    ended_before_landmark: int
    without_value: int | None = Field(None, description="With no measurement by the landmark.")
    in_no_cluster: int | None = Field(None, description="Nearest to noise at the landmark.")
    events_before_landmark: int | None = Field(None, description="Events that are left out.")
    agreement: float | None = Field(
        None, description="The share whose cluster at the landmark is that of their whole course."
    )
    filled_after_event: int = Field(description="Values filled in after a patient's event.")
    log_rank_p_value: float | None = None
    reference: int = Field(0, description="The cluster that hazard ratios compare with.")
    crude: list[HazardRatio] = Field([], description="From a Cox model of the clusters alone.")
    cox: list[HazardRatio] = Field([], description="From one that has `adjusted_for` too.")
    adjusted_for: list[str] | None = None
    cox_patients: int = 0
    proportional_p_value: float | None = Field(None, description="Of all terms of `cox` together.")
    notes: list[str] = []

    def left_out(self) -> dict[str, int]:
        """How many patients are not at risk, by the reason in words."""
        counts = {
            "with no survival time or status": self.without_outcome,
            "whose time ended before their first visit": self.ended_before_entry,
            "whose time ended by the landmark": self.ended_before_landmark,
            "with no value by the landmark": self.without_value,
            "in no cluster at the landmark": self.in_no_cluster,
        }
        return {reason: count for reason, count in counts.items() if count}
