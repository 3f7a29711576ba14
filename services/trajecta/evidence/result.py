"""The `evidence` part of a result."""

from typing import Literal

from pydantic import BaseModel, Field

Verdict = Literal["supported", "no_evidence", "confounded"]


class Association(BaseModel):
    variable: str = Field(description="What is compared between the groups.")
    means: list[float | None] = Field([], description="One for each group, if it is a number.")
    test: str | None = Field(description="The name of the test; null if none could be made.")
    p_value: float | None = Field(description="Of that test.")
    effect_measure: str | None = Field(description="The name of the effect size.")
    effect: float | None = Field(description="Its value.")


class FollowUp(BaseModel):
    kappa: float = Field(description="How well the visit pattern alone predicts the clusters.")
    by_cluster: list[Association] = Field(description="The pattern of visits in each cluster.")
    included_vs_excluded: list[Association] = Field(description="How the two differ at entry.")


class Stability(BaseModel):
    jaccard: list[float | None] = Field(description="Per cluster. Above 0.75 is stable.")
    null_jaccard: float | None = Field(description="The mean in cohorts without clusters.")
    resamples: int = Field(description="How many bootstrap samples were clustered.")


class Agreement(BaseModel):
    """Adjusted Rand indexes. Near 1, the simpler clustering would have done."""

    baseline_only: float | None = Field(description="With clusters of the first values alone.")
    euclidean: float | None = Field(description="With clusters of the values at all time points.")


class DecidingGap(BaseModel):
    """The patients of two groups, on the axis from the first's centre (0) to the second's (1)."""

    between: list[list[int]] = Field(description="The clusters of each group.")
    positions: list[float] = Field(description="The middles of equal bins on the axis.")
    counts: list[list[int]] = Field(description="For each group, its patients in each bin.")
    is_bridged: bool = Field(description="The axis has a dip, but neighbours reach across it.")


class Finding(BaseModel):
    """What every verdict has."""

    model: str = Field(description="The id of the model that was tested.")
    verdict: Verdict = Field(description="Whether its clusters are distinct groups.")
    sentence: str = Field(description="The verdict in words.")
    p_value: float = Field(description="Of the test that decides the verdict.")
    distinct_groups: list[list[int]] | None = Field(
        None, description="The clusters that no gap separates. Null in results of version 0.1."
    )
    gap: DecidingGap | None = Field(
        None, description="The pair of groups that decides it; null if none could be tested."
    )
    patients: int = Field(description="How many were tested; a sample if the cohort is large.")
    follow_up: FollowUp = Field(description="Whether the clusters follow who was measured when.")


class Evidence(Finding):
    silhouette: float | None = Field(description="The model's.")
    null_silhouettes: list[float | None] = Field(description="Of cohorts without clusters.")
    covers: str = Field(description="The search that the p-value allows for.")
    covers_all_models: bool = Field(description="Whether that search is every model of the job.")
    stability: Stability = Field(description="Whether resampled patients give the same clusters.")
    agreement: Agreement = Field(description="Whether simpler features give the same clusters.")


class DtwAgreement(BaseModel):
    """With as many clusters by k-medoids on DTW, prepared as `trajectories` does by default."""

    adjusted_rand_index: float = Field(description="1 for the same groups, and near 0 for none.")
    patients: int = Field(description="Those with three values, or a sample of them.")
    counts: list[list[int]] = Field(description="For each class, its patients in each cluster.")


class ClassEvidence(Finding):
    dtw: DtwAgreement | None = Field(
        description="Null for one class, or where too few patients have three values."
    )
