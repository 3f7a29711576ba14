"""The spec and the result of `connectivity_states`."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, model_validator

from trajecta.analysis import Inputs, Result, Step
from trajecta.clustering.options import ALGORITHMS
from trajecta.connectivity.spec import LEAST_GROUP, ScansSpec, image_in, require_sites
from trajecta.errors import InputError, NotFoundError
from trajecta.evaluation.names import ClassifierName
from trajecta.schema import Options
from trajecta.tables.summary import Scans

Feature = Literal["sequence", "statistics", "betas", "static"]
OPTIONS: dict[str, dict[str, Any]] = {
    "kmeans": {"k": 5, "distance": "euclidean", "starts": 10},
    "gmm": {"k": 5, "components": 20},
    "bayesian_gmm": {"k": 5, "components": 20},
    "dbscan": {"eps": 0.3, "min_samples": 100},
    "ward": {"k": 5},
}
# The room for distances, in condensed matrices of float32.
MATRICES = {
    "ward": ALGORITHMS["hierarchical"].matrix_copies,
    "dbscan": ALGORITHMS["dbscan"].matrix_copies,
}
MOST_STATES = 50
LONGEST_FULL_MIXTURE = 2000  # edges


class StateMethod(Options):
    algorithm: Literal["kmeans", "gmm", "bayesian_gmm", "dbscan", "ward"] = "kmeans"
    k: int | None = Field(None, ge=2, le=MOST_STATES)
    distance: Literal["euclidean", "correlation", "cityblock"] | None = None
    starts: int | None = Field(None, ge=1, le=1000)
    components: Annotated[int, Field(ge=1, le=500)] | Literal["all"] | None = Field(
        None, description="The principal components that a mixture sees."
    )
    eps: float | None = Field(None, gt=0, le=2, description="In correlation distance, 1 - r.")
    min_samples: int | None = Field(None, ge=2, le=1000)

    @model_validator(mode="after")
    def _fill_defaults(self) -> Self:
        self.fill_options(StateMethod, self.algorithm, OPTIONS[self.algorithm])
        return self

    @property
    def metric(self) -> str:
        return "correlation" if self.algorithm == "dbscan" else self.distance or "euclidean"

    @property
    def by_correlation(self) -> bool:
        return self.metric == "correlation"


class Regions(Options):
    """Where the time courses of images come from. Give one of the three."""

    atlas: str | None = Field(None, description="An image of labels in the zip.")
    ica: int | None = Field(None, ge=3, le=300, description="Components of a group ICA.")
    template: str | None = Field(None, description="A 4-D image of maps in the zip, for GIG-ICA.")

    @model_validator(mode="after")
    def _just_one(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise InputError("Give one of atlas, ica and template.")
        return self


class Classify(Options):
    features: list[Feature] = Field(["betas", "static"], description="static always runs.")
    classifiers: list[ClassifierName] = Field(["svm"], min_length=1)
    folds: Annotated[int, Field(ge=2, le=100)] | Literal["by_site"] = 10
    covariates: list[str] | None = Field(
        None, description="For the baseline; by default those adjusted for."
    )


class StatesSpec(ScansSpec):
    """Find connectivity states, and tell patients from controls by them without leakage."""

    first_step: ClassVar[Step] = Step(
        "connectivity.states.steps:prepare", "correlating windows", 0.1
    )

    analysis: Literal["connectivity_states"] = "connectivity_states"
    regions: Regions | None = None
    window: int = Field(22, ge=3, le=10_000, description="In samples at the median TR.")
    window_seconds: float | None = Field(None, gt=0, le=1e5, description="Instead of `window`.")
    taper: float = Field(3, ge=0, le=100, description="Its sigma in samples; 0 is a rectangle.")
    step: int = Field(1, ge=1, le=10_000, description="In samples.")
    fisher_z: bool = True
    methods: list[StateMethod] = Field([StateMethod()], min_length=1, max_length=20)
    adjust_for: list[str] | None = Field(
        None, max_length=100, description="For group tests; by default site, age, sex and motion."
    )
    classify: Classify | None = Classify()

    def check(self, inputs: Inputs) -> None:
        scans = self.scans(summary := inputs.summary(self.required_dataset()))
        if self.window_seconds and not scans.trs:
            raise InputError("The participants need a column tr.", field="window_seconds")
        if (self.regions is None) == (scans.regions == 0):
            raise InputError("Images need it, and time courses do not take it.", field="regions")
        if name := self.regions and (self.regions.atlas or self.regions.template):
            image_in(scans, name)
        if 0 < scans.regions < 3:
            raise InputError("States need three regions or more.", field="dataset")
        if self.classify:
            self.check_folds(self.classify, scans)
            for name in self.classify.covariates or []:
                summary.column(name, "classify.covariates")
        for name in self.adjust_for or []:
            summary.column(name, "adjust_for")
        self.check_size(scans.samples, scans.regions, inputs.memory)

    def check_size(self, samples: int, regions: int, memory: int) -> None:
        """For images, the regions are known only once the job runs."""
        windows, edges = samples / self.step, regions * (regions - 1) // 2
        if edges > LONGEST_FULL_MIXTURE and any(m.components == "all" for m in self.methods):
            raise InputError(
                f"A full mixture takes up to {LONGEST_FULL_MIXTURE:,} edges.", field="methods"
            )
        needed = 4 * windows * edges * (1 + any(method.by_correlation for method in self.methods))
        needed += 2 * windows**2 * max(MATRICES.get(m.algorithm, 0) for m in self.methods)
        if needed > memory:
            raise InputError(
                f"About {windows:,.0f} windows of {edges:,} edges need {needed / 1e9:.1f} GB; "
                f"a job may use {memory / 1e9:.1f} GB. Use a larger step or fewer regions.",
                field="step",
            )

    def check_folds(self, classify: Classify, scans: Scans) -> None:
        controls = scans.groups[self.control_group(scans)]
        fewest = min(controls, sum(scans.groups.values()) - controls)
        if classify.folds == "by_site":
            require_sites(scans, "classify.folds")
        least = max(LEAST_GROUP, 0 if classify.folds == "by_site" else classify.folds)
        if fewest < least:
            raise InputError(
                f"That needs {least} controls and {least} patients.", field="classify.folds"
            )


class StateEvidence(BaseModel):
    verdict: Literal["supported", "no_evidence"]
    sentence: str
    p_value: float | None = None
    variance_ratio: float | None = Field(None, description="Along the states: real over surrogate.")
    agreement_of_halves: float | None = Field(None, description="An adjusted Rand index.")
    jaccard: list[float | None] = Field([], description="Each state's, with those of the halves.")


class States(BaseModel):
    """One method's states, fitted to everyone for description."""

    id: str
    algorithm: str
    k: int
    occupancy: list[float] = Field(description="Each state's share of all windows.")
    noise_state: int | None = Field(None, description="DBSCAN's noise counts as a state.")
    evidence: StateEvidence | None = Field(None, description="Null in results of version 0.1.")


class Scan(BaseModel):
    k: int
    dispersion: float = Field(description="Distance within clusters over distance to the rest.")
    silhouette: float | None


class Classification(BaseModel):
    method: str | None = Field(None, description="The `id` in `states`; null for a baseline.")
    algorithm: str | None = None
    features: str
    classifier: str
    auc: float
    auc_interval: tuple[float, float]
    auc_within_sites: float | None = Field(None, description="Of pairs from one site.")
    auc_within_sites_interval: tuple[float, float] | None = None


class StatesResult(Result):
    analysis: Literal["connectivity_states"] = "connectivity_states"
    people: int
    regions: list[str]
    windows: int
    exemplars: int
    time_unit: Literal["seconds", "samples"] = Field(description="Of starts and dwell times.")
    states: list[States]
    adjusted_for: list[str] | None = Field(None, description="Null in results of version 0.1.")
    inseparable: list[str] = Field([], description="Groups that cannot be told apart from those.")
    k_scan: list[Scan]
    elbow: int | None
    classification: list[Classification]
    spec: StatesSpec

    def _table(self, name: str, model: str | None) -> pd.DataFrame:
        if name == "classification":
            table = pd.DataFrame([row.model_dump() for row in self.classification])
            table[["low", "high"]] = table.pop("auc_interval").tolist()
            return table.drop(columns="auc_within_sites_interval")
        if (model := model or "m1") not in [each.id for each in self.states]:
            raise NotFoundError(f"There is no such model. They are m1 to m{len(self.states)}.")
        kept = self._load(f"states-{model}")
        if name != "matrices":
            return pd.DataFrame(kept[name])
        first, second = np.array(self.regions)[np.array(np.triu_indices(len(self.regions), 1))]
        edges = {"region_a": first, "region_b": second}
        return pd.concat(
            pd.DataFrame({"group": group, "state": state, **edges, "value": values})
            for group, means in zip(kept["groups"], kept["means"], strict=True)
            for state, values in enumerate(means.astype(np.float64).round(6))
        ).reset_index(drop=True)
