"""The result of the `trajectories` analysis, and its tables."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from trajecta.analysis import Result
from trajecta.distance.series import Series
from trajecta.errors import NotFoundError
from trajecta.trajectories import descriptions
from trajecta.trajectories.spec import TrajectoriesSpec


class ValueCounts(BaseModel):
    """What became of one biomarker's values. `used` and `filled` count included patients only."""

    read: int
    censored: int = Field(0, description="Assay limits, taken as the value.")
    without_time: int = 0
    averaged: int = Field(0, description="Merged with another value at the same time.")
    without_divisor: int = 0
    off_timeline: int = 0
    superseded: int = Field(0, description="Another value was nearer to the timeline point.")
    used: int = 0
    filled: int = 0


class CohortSummary(BaseModel):
    biomarkers: list[str]
    patients: int
    included: int
    excluded: dict[str, int]
    steps: dict[str, int] = Field(description="The patients left after each filter, in order.")
    timeline: dict[str, list[float]] | None
    time_unit: str | None
    time_origin: str
    values: dict[str, ValueCounts]


class Model(BaseModel):
    id: str
    cohort: int = Field(description="Its place in `cohorts`.")
    biomarkers: list[str]
    method: int = Field(description="Its place in the spec's `methods`.")
    representation: str
    algorithm: str
    parameters: dict[str, int | float | str | None] = {}
    k: int | None = None
    sizes: list[int] = []
    noise: int = 0
    silhouette: float | None = None
    progression_accuracy: float | None = None
    progression_chance: float | None = Field(None, description="Its mean with shuffled diagnoses.")
    progression_majority: float | None = Field(None, description="The commoner outcome's share.")
    progression_p_value: float | None = Field(None, description="Allows for all models tried.")
    admissible: bool = False
    best: bool = Field(False, description="The best of its biomarkers and representation.")
    rank: int | None = None
    reason: str | None = Field(None, description="Why it could not be fitted.")


class TrajectoriesResult(Result):
    analysis: Literal["trajectories"] = "trajectories"
    cohort: CohortSummary = Field(description="The selected model's.")
    cohorts: list[CohortSummary] = Field(description="One for each set of biomarkers.")
    models: list[Model]
    selected: str | None
    spec: TrajectoriesSpec

    def model(self, model_id: str | None = None) -> Model:
        """A fitted model; by default the selected one, or the first if none has two clusters."""
        wanted = model_id or self.selected
        for model in self.models:
            if model.id == wanted and model.reason:
                raise NotFoundError(f"Model {model.id} was not fitted. {model.reason}")
            if wanted in (model.id, None) and not model.reason:
                return model
        raise NotFoundError(f"There is no such model. They are m1 to m{len(self.models)}.")

    def distances_name(self, model: str | None) -> str:
        if not self.spec.keep_distances:
            raise NotFoundError("The distances were not kept. Set keep_distances in the spec.")
        found = self.model(model)
        return distances_name(found.cohort, found.representation, found.parameters.get("radius"))

    def fitted(self, model: Model) -> dict[str, Any]:
        """What the search kept of a model: `labels`, `silhouettes` and `prototypes`."""
        kept = self._load(f"models-{model.cohort}")
        row = [other.id for other in self.models if other.cohort == model.cohort].index(model.id)
        return {name: kept[name][row] for name in ("labels", "silhouettes", "prototypes")}

    def _table(self, name: str, model: str | None) -> pd.DataFrame:
        if name == "models":
            return self._ranked()
        found = self.model(model)
        labels, cohort = self.fitted(found)["labels"], self._load(f"cohort-{found.cohort}")
        if name in ("courses", "trends"):
            observed = Series(cohort["observed"], cohort["offsets"])
            describe = descriptions.courses if name == "courses" else descriptions.trends
            return describe(observed, cohort["times"], found.biomarkers, labels)
        patients, included = self._load("patients"), cohort["reason"] < 0
        if name == "transitions" and self.spec.diagnosis:
            stages = self.spec.diagnosis.stages
            return descriptions.transitions(patients["diagnoses"][included], stages, labels)
        if name == "covariates":
            return descriptions.covariates(patients["covariates"][included], labels)
        steps = list(self.cohorts[found.cohort].steps)
        return labels_table(patients["ids"]["patient"].to_pandas(), cohort["reason"], steps, labels)

    def _ranked(self) -> pd.DataFrame:
        rows = [
            model.model_dump(exclude={"cohort", "method"})
            | {
                "biomarkers": " + ".join(model.biomarkers),
                "parameters": " ".join(f"{k}={v}" for k, v in model.parameters.items()),
                "sizes": " ".join(map(str, model.sizes)),
            }
            for model in self.models
        ]
        table = pd.DataFrame(rows).astype({"k": "Int64", "rank": "Int64"})
        table.insert(0, "rank", table.pop("rank"))
        return table.sort_values("rank", kind="stable", ignore_index=True)


def labels_table(
    patients: "pd.Series[str]", reason: np.ndarray, reasons: list[str], labels: np.ndarray
) -> pd.DataFrame:
    cluster = np.zeros(len(reason), np.int64)
    cluster[reason < 0] = labels
    return pd.DataFrame(
        {
            "patient": patients,
            "cluster": pd.arrays.IntegerArray(cluster, mask=reason >= 0),
            "excluded": pd.array(reasons, dtype="str").take(reason, allow_fill=True),
        }
    )


def distances_name(cohort: int, representation: str, radius: object) -> str:
    return f"distances-{cohort}-{representation}-{radius}".lower()
