"""The result of `assign`."""

from typing import Literal, Self

from pydantic import BaseModel, Field
lazy from sklearn.metrics import adjusted_rand_score

from trajecta.analyses.assign.spec import AssignSpec
from trajecta.analysis import Result
from trajecta.arrays import Ints
from trajecta.cohort.options import Preparation
from trajecta.cohort.saved import Origin, Sketch
from trajecta.cohort.summary import CohortSummary
from trajecta.models.admissibility import cluster_sizes
from trajecta.models.placing import NearestReference
from trajecta.outcomes.survival.result import Survival
from trajecta.schema import finite
from trajecta.statistics.agreement import match_clusters


class Validation(BaseModel):
    """How the clusters found afresh agree with those assigned."""

    adjusted_rand_index: float | None = Field(
        None, description="1 for the same clusters, and near 0 for unrelated ones."
    )
    jaccard: list[float | None] = Field([], description="For each of the model's clusters.")
    sizes: list[int] = Field([], description="Of the clusters found afresh.")
    reason: str | None = Field(None, description="Why they could not be clustered.")

    @classmethod
    def of(cls, assigned: Ints, afresh: Ints, k: int) -> Self:
        return cls(
            adjusted_rand_index=adjusted_rand_score(assigned, afresh),
            jaccard=[finite(each) for each in match_clusters(assigned, afresh, k)[0]],
            sizes=cluster_sizes(afresh),
        )


class AssignResult(Result):
    analysis: Literal["assign"] = Field("assign", description="The kind of job.")
    cohort: CohortSummary = Field(description="What became of the new patients and their values.")
    model: str = Field(description="The id of the model that placed them.")
    rule: str = Field(
        NearestReference.rule,
        description="How the model gives a patient a cluster, in words.",
    )
    origin: Origin | None = Field(None, description="The job that fitted it, if its model says.")
    preparation: Preparation | None = Field(None, description="As these patients were read.")
    clusters: list[Sketch] = Field([], description="Of these patients.")
    any_value: bool = Field(False, description="Whether one value of any biomarker was enough.")
    is_latent: bool = Field(False, description="Whether the model is one of latent classes.")
    sizes: list[int] = Field(description="How many patients each cluster got.")
    noise: int = Field(description="How many were placed in no cluster.")
    unusual: int = Field(description="How many patients are unlike every cluster.")
    validation: Validation | None = Field(None, description="With `recluster`.")
    survival: Survival | None = Field(None, description="Of the clusters in this cohort.")
    spec: AssignSpec = Field(description="With its defaults filled in.")


RESULT = AssignResult
