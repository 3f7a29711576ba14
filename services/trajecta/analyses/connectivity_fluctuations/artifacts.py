"""What the steps of `connectivity_fluctuations` hand to each other."""

from dataclasses import dataclass

import pandas as pd

from trajecta.analyses.connectivity_fluctuations.result import Members
from trajecta.analysis import kept_table
from trajecta.arrays import Floats
from trajecta.artifact import Artifact
from trajecta.connectivity.record import ScanRecord


@dataclass
class Pair:
    """Two groups to compare, and how many training sets there are for it."""

    groups: list[str]
    holdouts: int


@dataclass
class Plan:
    pairs: list[Pair]
    record: ScanRecord
    networks: dict[str, Members]
    sha256: str
    warnings: list[str]


@dataclass
class FeatureChoice:
    networks: list[str]
    window: int | None


@dataclass
class Validated:
    """Of one training set and one measure."""

    choices: list[FeatureChoice]
    merits: Floats  # each choice's AUC within the training set
    predictions: pd.DataFrame


FEATURES = kept_table("features")
PLAN = Artifact("plan", Plan)
HOLDOUT = Artifact("holdout", pd.DataFrame)  # by pair and number: who trains and who is tested
VALIDATED = Artifact("validated", Validated)  # by pair, number and measure
