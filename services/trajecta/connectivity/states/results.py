"""What is found out about one set of states."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd
from pydantic import BaseModel, Field

from trajecta.arrays import Singles


class StateEvidence(BaseModel):
    verdict: Literal["supported", "no_evidence"] = Field(
        description="Whether connectivity really moves among the states."
    )
    sentence: str = Field(description="The verdict in words.")
    p_value: float | None = Field(None, description="Of the test against stationary surrogates.")
    variance_ratio: float | None = Field(None, description="Along the states: real over surrogate.")
    agreement_of_halves: float | None = Field(None, description="An adjusted Rand index.")
    jaccard: list[float | None] = Field([], description="Each state's, with those of the halves.")


class KScore(BaseModel):
    """How well k-means with this k fits the exemplars."""

    k: int = Field(description="The number of states.")
    dispersion: float = Field(description="Distance within clusters over distance to the rest.")
    silhouette: float | None = Field(description="The mean over the exemplars.")


@dataclass
class StateTables:
    groups: list[str]  # "all" comes first
    means: Singles  # by group, state and edge
    sequences: pd.DataFrame
    statistics: pd.DataFrame
    transitions: pd.DataFrame
    betas: pd.DataFrame
    group_tests: pd.DataFrame
    pca: pd.DataFrame
    nuisances: pd.DataFrame | None = None  # results of version 0.1 have none
