"""What the steps of `connectivity_states` hand to each other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_states.result import States
from trajecta.analyses.connectivity_states.spec import Work
from trajecta.arrays import Bools, Floats, Ints, Singles
from trajecta.artifact import Artifact
from trajecta.connectivity.adjustment import Adjustment
from trajecta.connectivity.record import ScanRecord
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.states.frames import Frames
from trajecta.connectivity.states.methods import StateMethod
from trajecta.connectivity.states.results import KScore
from trajecta.connectivity.windows import Window
from trajecta.io.summary import Region


@dataclass
class Prepared:
    regions: list[Region]
    record: ScanRecord
    windows: list[Window]  # of each session, if any are needed
    table_names: list[str]  # of those that the first step kept
    sha256: str
    warnings: list[str]


@dataclass
class Recordings:
    """Everyone's after each other, so that they are stored as a few arrays."""

    values: Floats
    kept: Bools
    run: Ints
    ends: Ints

    @classmethod
    def of(cls, recordings: list[Recording]) -> Recordings:
        values, kept, run = map(np.concatenate, zip(*recordings, strict=True))
        return cls(values, kept, run, np.cumsum([len(each.kept) for each in recordings]))

    def split(self) -> list[Recording]:
        parts = (np.split(each, self.ends[:-1]) for each in (self.values, self.kept, self.run))
        return list(map(Recording, *parts, strict=True))


@dataclass
class Described:
    states: States
    tables: list[str]  # of those that not every job has
    warnings: list[str]


Scores = dict[str, dict[str, np.ndarray]]  # of the held-out people, by features and classifier

PREPARED = Artifact("prepared", Prepared)
PEOPLE = Artifact("people", pd.DataFrame)
ADJUSTMENT = Artifact("adjustment", Adjustment)
RECORDINGS = Artifact("recordings", Recordings)
FRAMES: Artifact[Singles] = Artifact("frames", np.ndarray)  # by kind, and any distance's key
INDEX = Artifact("index", pd.DataFrame)  # of the windows, or of the samples
BASELINE: Artifact[np.ndarray] = Artifact("baseline", np.ndarray)  # by kind of features
BASELINES = Artifact("baselines", list[str])  # those kinds, which need no states
DESCRIBED = Artifact("described", Described)  # by method
K_SCAN = Artifact("k-scan", list[KScore])  # by method
SCORES = Artifact("scores", Scores)  # by method or "baseline", and fold


def clustered_by(method: StateMethod) -> Artifact[Singles]:
    return FRAMES.of(method.frames, *[method.chosen_distance().key] * method.normalises)


def load_frames(work: Work, method: StateMethod) -> Frames:
    source, step = ("windows", work.spec.step) if method.frames == "windows" else ("samples", 1)
    return Frames(
        method.frames,
        work.load(FRAMES.of(source)),
        work.load(clustered_by(method)),
        work.load(INDEX.of(source)),
        step * work.load(PEOPLE)["tr"].fillna(1).to_numpy(),
        work.spec.fisher_z,
    )
