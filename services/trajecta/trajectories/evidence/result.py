"""The `evidence` and `survival` parts of a result."""

from typing import Literal

from pydantic import BaseModel, Field

Verdict = Literal["supported", "no_evidence", "confounded"]


class Association(BaseModel):
    variable: str
    means: list[float | None] = Field([], description="One for each group, if it is a number.")
    test: str | None
    p_value: float | None
    effect_measure: str | None
    effect: float | None


class FollowUp(BaseModel):
    kappa: float = Field(description="How well the visit pattern alone predicts the clusters.")
    by_cluster: list[Association]
    included_vs_excluded: list[Association]


class Stability(BaseModel):
    jaccard: list[float | None] = Field(description="Per cluster. Above 0.75 is stable.")
    null_jaccard: float | None = Field(description="The mean in cohorts without clusters.")
    resamples: int


class Agreement(BaseModel):
    """Adjusted Rand indexes. Near 1, the simpler clustering would have done."""

    baseline_only: float | None
    euclidean: float | None


class Evidence(BaseModel):
    model: str
    verdict: Verdict
    sentence: str
    p_value: float
    silhouette: float | None = Field(description="The model's, on the patients that were tested.")
    null_silhouettes: list[float | None] = Field(description="Null where none was admissible.")
    patients: int = Field(description="How many were tested; a sample if the cohort is large.")
    covers: str = Field(description="The search that the p-value allows for.")
    covers_all_models: bool
    stability: Stability
    follow_up: FollowUp
    agreement: Agreement


class HazardRatio(BaseModel):
    term: str
    hazard_ratio: float
    low: float
    high: float
    p_value: float


class Survival(BaseModel):
    model: str
    landmark: float
    clock: str = Field(description="How the survival times were read.")
    at_risk: list[int] = Field(description="Per cluster, at the landmark.")
    events: list[int]
    competing_events: list[int]
    ended_before_landmark: int
    without_outcome: int
    filled_after_event: int = Field(description="Values filled in after a patient's event.")
    log_rank_p_value: float | None = None
    cox: list[HazardRatio] = Field([], description="Against cluster 0, adjusted for covariates.")
    cox_patients: int = 0
    notes: list[str] = []
