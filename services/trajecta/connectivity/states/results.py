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
    """How well a method with this k fits a sample of the frames."""

    k: int = Field(description="The number of states.")
    dispersion: float | None = Field(
        None, description="Distance within clusters over that to the rest."
    )
    silhouette: float | None = Field(None, description="The mean over the exemplars.")
    bic: float | None = Field(None, description="Of a hidden Markov model, in place of those two.")


@dataclass
class StateTables:
    groups: list[str]  # "all" comes first
    means: Singles  # by group, state and edge
    sequences: pd.DataFrame
    statistics: pd.DataFrame
    transitions: pd.DataFrame
    betas: pd.DataFrame  # empty unless groups are compared
    group_tests: pd.DataFrame
    pca: pd.DataFrame
    # Results of version 0.1 have none of these.
    nuisances: pd.DataFrame | None = None
    edge_tests: pd.DataFrame | None = None
    network_tests: pd.DataFrame | None = None
    meta_states: pd.DataFrame | None = None
    meta_state_tests: pd.DataFrame | None = None
    centres: pd.DataFrame | None = None
