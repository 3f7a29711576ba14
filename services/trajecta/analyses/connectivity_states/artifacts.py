"""What the steps of `connectivity_states` hand to each other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_states.adjustment import Adjustment
from trajecta.analyses.connectivity_states.result import States
from trajecta.arrays import Floats, Singles
from trajecta.artifact import Artifact
from trajecta.connectivity.record import ScanRecord
from trajecta.connectivity.states.results import KScore
from trajecta.io.summary import Region


@dataclass
class Prepared:
    regions: list[Region]
    record: ScanRecord
    sha256: str
    warnings: list[str]


@dataclass
class Described:
    states: States
    warnings: list[str]


Scores = dict[str, dict[str, np.ndarray]]  # of the held-out people, by features and classifier

PREPARED = Artifact("prepared", Prepared)
PEOPLE = Artifact("people", pd.DataFrame)
ADJUSTMENT = Artifact("adjustment", Adjustment)
COURSES: Artifact[Floats] = Artifact("courses", np.ndarray)  # everyone's, one after the other
WINDOWS: Artifact[Singles] = Artifact("windows", np.ndarray)  # with `of`, normalised for a distance
WINDOW_INDEX = Artifact("index", pd.DataFrame)  # each one's person, start and is_exemplar
BASELINES = Artifact("baselines", dict[str, np.ndarray])  # features that need no states
DESCRIBED = Artifact("described", Described)  # by method
SCORES = Artifact("scores", Scores)  # by method or "baseline", and fold
K_SCAN = Artifact("k-scan", list[KScore])
