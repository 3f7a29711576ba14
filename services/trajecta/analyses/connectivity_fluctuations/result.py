"""The result of `connectivity_fluctuations`."""

from typing import Literal

from pydantic import BaseModel, Field

from trajecta.analyses.connectivity_fluctuations.spec import FluctuationsSpec, Measure
from trajecta.analysis import Result
from trajecta.connectivity.record import ScanRecord
from trajecta.statistics.prediction import Prediction


class Ranked(BaseModel):
    networks: list[str] = Field(description="One, or a pair.")
    window: int | None = Field(description="In samples; null for the whole scan.")
    auc: float = Field(description="Within the training data, averaged over the splits.")
    chosen: int = Field(description="In how many splits it was the best.")


class Performance(BaseModel):
    auc: float = Field(description="On held-out people.")
    auc_interval: tuple[float, float] = Field(description="At 95%.")
    accuracy: float = Field(description="The share that is classified rightly.")
    sensitivity: float = Field(description="That share in the second group.")
    specificity: float = Field(description="That share in the first group.")
    confusion: list[list[int]] = Field(description="Rows are the true groups, in their order.")


class Held(Performance):
    name: str = Field(description="Of the test set.")


class Contrast(Performance):
    groups: list[str] = Field(description="The second is the positive one.")
    measure: Measure = Field(description="The kind of feature.")
    ranking: list[Ranked] = Field(description="The choices of networks and window, best first.")
    splits: list[Held] = Field(description="The figures in each test set.")
    auc_within_sites: float | None = Field(None, description="Of pairs from one site.")
    auc_within_sites_interval: tuple[float, float] | None = Field(None, description="At 95%.")
    is_site: bool = Field(False, description="The groups cannot be told apart from their sites.")


class RocTest(BaseModel):
    """Venkatraman's test of whether two ROC curves differ anywhere."""

    groups: list[str] = Field(description="The pair that is classified.")
    first: str = Field(description="One curve.")
    second: str = Field(description="The other.")
    paired: bool = Field(description="Whether both are of the same people.")
    p_value: float = Field(description="By permutation, and not corrected for the number of tests.")


class Members(BaseModel):
    """The regions of a network that had a signal in everyone."""

    seed: list[str] = Field(
        description="Their mean was the seed's series; with none, that of the rest."
    )
    regions: list[str] = Field(description="The others.")


class FluctuationsResult(Result):
    analysis: Literal["connectivity_fluctuations"] = Field(
        "connectivity_fluctuations", description="The kind of job."
    )
    people: int = Field(description="How many were analysed.")
    scans: ScanRecord | None = Field(None, description="Null in results of version 0.1.")
    networks: dict[str, Members] = Field({}, description="Of time courses; empty for images.")
    contrasts: list[Contrast] = Field(description="One for each pair of groups and each measure.")
    roc_tests: list[RocTest] = Field(description="Between measures, and between sites.")
    prediction: list[Prediction] = Field([], description="Of an outcome, by each measure.")
    adjusted_for: list[str] = Field([], description="In the table feature_tests.")
    inseparable: list[str] = Field([], description="Groups that cannot be told apart from those.")
    spec: FluctuationsSpec = Field(description="With its defaults filled in.")


RESULT = FluctuationsResult
