"""What the steps of `latent_classes` hand to each other, and what its result reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.arrays import Floats, Singles
from trajecta.artifact import Artifact
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.patients import Patients
from trajecta.cohort.summary import CohortSummary
from trajecta.evidence.result import ClassEvidence
from trajecta.latent.courses import Courses, Variables
from trajecta.latent.design import Design
from trajecta.latent.saved import SavedClasses
from trajecta.latent.search import Maximum
from trajecta.outcomes.survival.result import SurvivalComparison


@dataclass
class Prepared:
    cohort: CohortSummary
    variables: Variables
    designs: list[Design | str]  # for each method, or the reason why it has none
    searched: int  # patients
    sha256: str
    warnings: list[str]


@dataclass
class Fitted:
    saved: SavedClasses
    tables: dict[str, pd.DataFrame]


@dataclass
class Compared:
    table_names: list[str]
    warnings: list[str]


# Kept with the result.
PATIENTS = Artifact("patients", Patients, keep=True)
COHORT = Artifact("cohort", Cohort, keep=True)
PREPARED = Artifact("prepared", Prepared, keep=True)
COURSES = Artifact("courses", Courses, keep=True)
FITTED = Artifact("fitted", Fitted, keep=True)  # by model
POSTERIORS: Artifact[Singles] = Artifact("posteriors", np.ndarray, keep=True)  # by model

# Between steps.
SAMPLE = Artifact("sample", Courses)  # on which starts are tried
MAXIMA = Artifact("maxima", list[Maximum])  # by method and batch of starts
SUMMARIES = Artifact("summaries", list[ClassModel])  # by method and first k
NULL_RATIOS: Artifact[Floats] = Artifact("ratios", np.ndarray)  # by model and first draw
EVIDENCE = Artifact("evidence", ClassEvidence)
COMPARED = Artifact("compared", Compared)
SURVIVAL = Artifact("outlived", SurvivalComparison)
