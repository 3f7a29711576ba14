"""What the steps of `connectivity_fluctuations` hand to each other."""

from dataclasses import dataclass

import pandas as pd

from trajecta.analyses.connectivity_fluctuations.result import Members
from trajecta.analysis import kept_table
from trajecta.arrays import Floats
from trajecta.artifact import Artifact
from trajecta.connectivity.adjustment import Adjustment
from trajecta.connectivity.options import Network
from trajecta.connectivity.record import ScanRecord


@dataclass
class Pair:
    """Two groups to compare, and how many training sets there are for it."""

    groups: list[str]
    holdouts: int


@dataclass
class Plan:
    pairs: list[Pair]  # for an outcome, its lower and upper half
    record: ScanRecord
    networks: dict[str, Members]
    completed: dict[str, Network]  # those of the spec
    table_names: list[str]  # of those that the first step kept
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
PEOPLE = Artifact("people", pd.DataFrame)
ADJUSTMENT = Artifact("adjustment", Adjustment)
PLAN = Artifact("plan", Plan)
HOLDOUT = Artifact("holdout", pd.DataFrame)  # by pair and number: who trains and who is tested
VALIDATED = Artifact("validated", Validated)  # by pair, number and measure
