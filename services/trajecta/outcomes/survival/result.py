"""The `survival` part of a result."""

from dataclasses import dataclass

from pydantic import BaseModel, Field


class HazardRatio(BaseModel):
    term: str = Field(description="A cluster or a covariate.")
    against: str | None = Field(
        None, description="For a category, the one that it is compared with."
    )
    hazard_ratio: float = Field(
        description="Against the reference cluster or level, or for one unit."
    )
    low: float = Field(description="The lower end of its 95% interval.")
    high: float = Field(description="The upper end.")
    p_value: float = Field(description="Of Wald's test.")
    proportional_p_value: float | None = Field(
        None, description="Small if the hazard ratio changes with time."
    )


class Survival(BaseModel):
    """Each patient is at risk or in one count of those left out. Older results lack some counts."""

    model: str = Field(description="The id of the model whose clusters are compared.")
    landmark: float = Field(description="The time from which they are.")
    clock: str = Field(description="How the survival times were read.")
    at_risk: list[int] = Field(description="Per cluster, at the landmark.")
    events: list[int] = Field(description="Per cluster, after the landmark.")
    competing_events: list[int] = Field(description="Likewise.")
    without_outcome: int = Field(description="With no survival time or status.")
    ended_before_entry: int | None = Field(None, description="Before their first visit.")
    ended_before_landmark: int = Field(description="Whose time ended by the landmark.")
    without_value: int | None = Field(None, description="With no measurement by the landmark.")
    in_no_cluster: int | None = Field(None, description="Nearest to noise at the landmark.")
    events_before_landmark: int | None = Field(None, description="Events that are left out.")
    agreement: float | None = Field(
        None, description="The share whose cluster at the landmark is that of their whole course."
    )
    filled_after_event: int = Field(description="Values filled in after a patient's event.")
    log_rank_p_value: float | None = Field(None, description="Null if the test could not be made.")
    reference: int = Field(0, description="The cluster that hazard ratios compare with.")
    crude: list[HazardRatio] = Field([], description="From a Cox model of the clusters alone.")
    cox: list[HazardRatio] = Field([], description="From one that has `adjusted_for` too.")
    corrected: list[HazardRatio] = Field(
        [], description="Of latent classes: ratios of event rates that allow for misclassification."
    )
    adjusted_for: list[str] | None = Field(None, description="The covariates of `cox`.")
    cox_patients: int = Field(0, description="How many patients are in `cox`.")
    proportional_p_value: float | None = Field(None, description="Of all terms of `cox` together.")
    notes: list[str] = Field([], description="What could not be done, and why.")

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


@dataclass
class SurvivalComparison:
    figures: Survival
    warnings: list[str]
