"""The `evidence` part of a result."""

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


class DecidingGap(BaseModel):
    """The patients of two groups, on the axis from the first's centre (0) to the second's (1)."""

    between: list[list[int]] = Field(description="The clusters of each group.")
    positions: list[float] = Field(description="The middles of equal bins on the axis.")
    counts: list[list[int]] = Field(description="For each group, its patients in each bin.")
    is_bridged: bool = Field(description="The axis has a dip, but neighbours reach across it.")


class Evidence(BaseModel):
    model: str
    verdict: Verdict
    sentence: str
    p_value: float = Field(description="Of the test that decides the verdict.")
    distinct_groups: list[list[int]] | None = Field(
        None, description="The clusters that no gap separates. Null in results of version 0.1."
    )
    gap: DecidingGap | None = None
    silhouette: float | None = Field(description="The model's.")
    null_silhouettes: list[float | None] = Field(description="Of cohorts without clusters.")
    patients: int = Field(description="How many were tested; a sample if the cohort is large.")
    covers: str = Field(description="The search that the p-value allows for.")
    covers_all_models: bool
    stability: Stability
    follow_up: FollowUp
    agreement: Agreement
