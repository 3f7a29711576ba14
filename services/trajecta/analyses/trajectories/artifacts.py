"""What the steps of `trajectories` hand to each other, and what its result reads.

Most are one of several: `COHORT.of(2)` is the cohort of the third set of biomarkers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.arrays import Floats, Ints
from trajecta.artifact import Artifact
from trajecta.clustering.representations import FeatureScaling
from trajecta.clustering.saved import earlier_distance
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.patients import Patients
from trajecta.cohort.preparation import LearnedPreparation
from trajecta.cohort.summary import CohortSummary
from trajecta.evidence.result import Evidence
from trajecta.models.state import Dendrogram, NeuronMap, State
from trajecta.outcomes.survival.result import SurvivalComparison
from trajecta.series import Series


@dataclass
class Prepared:
    cohorts: list[CohortSummary]
    sha256: str
    warnings: list[str]


@dataclass
class PreparedView:
    """How a cohort's visits became the items of one view."""

    preparation: LearnedPreparation
    feature_scaling: FeatureScaling | None
    members: Series | None = None  # those items, if a model has them as its references


@dataclass
class FittedModels:
    """Those of one cohort, with an entry for each in every field."""

    labels: np.ndarray
    silhouettes: np.ndarray
    states: list[State | None]  # without references that are the view's `members`
    layouts: list[Dendrogram | NeuronMap | None]  # once for each method, whose models share it


@dataclass
class SamplingPlan:
    typical_length: float
    validation_sample: Ints
    batches: int


@dataclass
class SampleFit:
    method: int
    k: int | None
    state: State | None = None
    loss: float | None = None  # on the validation sample
    reason: str = ""


def _upgrade_cohort(stored: dict[str, Any]) -> dict[str, Any]:
    if "offsets" not in stored:
        return stored
    return stored | {"observed": {"values": stored["observed"], "offsets": stored["offsets"]}}


def _upgrade_view(stored: dict[str, Any]) -> dict[str, Any]:
    if "preparation" in stored:
        return stored
    preparation = {"filling": stored["scaling"], "scaling": stored["scaling"]}
    return stored | {"preparation": preparation, "members": stored if "values" in stored else None}


def _upgrade_models(stored: dict[str, Any]) -> dict[str, Any]:
    """Models without a state place patients by the nearest prototype, or else member."""
    if "states" in stored:
        return stored
    states: list[dict[str, Any] | None] = []
    for row, prototypes, usual in zip(
        stored["rows"], stored["prototypes"], stored["usual_distances"], strict=True
    ):
        references = prototypes or []
        state = earlier_distance(row["representation"], row["parameters"].get("radius"))
        state |= {"algorithm": None, "usual_distances": usual, "references": references}
        state["reference_labels"] = list(range(len(references)))
        states.append(None if row["reason"] else state)
    return stored | {"states": states}


# Kept with the result.
PATIENTS = Artifact("patients", Patients, keep=True)
COHORT = Artifact("cohort", Cohort, keep=True, upgrade=_upgrade_cohort)
VIEW = Artifact("space", PreparedView, keep=True, upgrade=_upgrade_view)  # by cohort and view
MODELS = Artifact("models", FittedModels, keep=True, upgrade=_upgrade_models)
DISTANCES: Artifact[Floats] = Artifact("distances", np.ndarray, keep=True)  # by cohort and view
AGREEMENT: Artifact[Floats] = Artifact("agreement", np.ndarray, keep=True)

# Between steps.
PREPARED = Artifact("prepared", Prepared)
SERIES = Artifact("series", Series)  # filled and scaled
SUMMARIES = Artifact("summaries", list[ModelSummary])
EVIDENCE = Artifact("evidence", Evidence)
SURVIVAL = Artifact("compared", SurvivalComparison)
TILE: Artifact[Floats] = Artifact("tile", np.ndarray)  # by cohort, view and first row

# Of a cohort that is sampled. Lists of series have an entry for each view.
SAMPLING_PLAN = Artifact("plan", SamplingPlan)
VALIDATION_SAMPLE = Artifact("validation", list[Series])
SAMPLE = Artifact("sample", list[Series])  # by cohort and number
SAMPLE_FITS = Artifact("fits", list[SampleFit])
BATCH = Artifact("batch", list[Series])
BATCH_LABELS = Artifact("placed", dict[str, np.ndarray])
