"""The result of the `trajectories` analysis, and its tables."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from trajecta.analysis import Result
from trajecta.arrays import Ints
from trajecta.distance.series import Series
from trajecta.errors import NotFoundError
from trajecta.trajectories import courses, descriptions
from trajecta.trajectories.capacity import Sampling
from trajecta.trajectories.evidence.result import Evidence
from trajecta.trajectories.saved import SavedModel, StudyDates
from trajecta.trajectories.spec import Method, Preparation, TrajectoriesSpec, View
from trajecta.trajectories.survival.result import Survival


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
    range: tuple[float, float] | None = Field(None, description="Of the values that were read.")


class CohortSummary(BaseModel):
    biomarkers: list[str]
    patients: int
    included: int
    excluded: dict[str, int]
    steps: dict[str, int] = Field(description="The patients left after each filter, in order.")
    timeline: dict[str, list[float]] | None
    time_unit: str | None
    time_origin: str
    dates: StudyDates | None = None
    units: dict[str, str] = Field({}, description="Of the biomarkers, where the file states them.")
    values: dict[str, ValueCounts]
    sampling: Sampling | None = Field(None, description="Null if all were clustered together.")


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
    separated: bool | None = Field(
        None, description="Whether gaps part all its clusters, if tested."
    )
    best: bool = Field(False, description="The best of its biomarkers and representation.")
    rank: int | None = None
    reason: str | None = Field(None, description="Why it could not be fitted.")

    @property
    def view(self) -> View:
        radius = self.parameters.get("radius")
        return View(self.representation, None if radius is None else int(radius))

    def as_method(self, spec: TrajectoriesSpec) -> Method:
        """The method that gives this model alone."""
        method = spec.methods[self.method]
        radius = self.view.radius if self.representation == "dtw" else method.radius
        return method.model_copy(update={"k": self.k if method.ks else None, "radius": radius})


class TrajectoriesResult(Result):
    analysis: Literal["trajectories"] = "trajectories"
    cohort: CohortSummary = Field(description="The selected model's.")
    cohorts: list[CohortSummary] = Field(description="One for each set of biomarkers.")
    models: list[Model]
    selected: str | None
    evidence: Evidence | None = None
    survival: Survival | None = None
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
        return view_name("distances", found.cohort, found.view)

    def saved_model(self, model: str | None = None) -> SavedModel:
        found = self.model(model)
        fitted, cohort = self._fitted(found), self.cohorts[found.cohort]
        space = self._load(view_name("space", found.cohort, found.view))
        references, labels = fitted["prototypes"], list(range(len(found.sizes)))
        if references is None:
            members = Series(space["values"], space["offsets"]).split()
            references, labels = [each.tolist() for each in members], fitted["labels"].tolist()
        preparation = self.spec.model_dump(include=set(Preparation.model_fields))
        preparation["biomarkers"] = found.biomarkers
        if self.spec.columns:
            preparation["timeline"] = cohort.timeline or "as_observed"
            preparation["time_origin"] = cohort.time_origin
        if self.spec.columns and not self.spec.columns.time:
            # A covariate such as bili_limit is no visit of bili, also where it is not read.
            others = dict.fromkeys(name for _, name in self.spec.descriptors())
            preparation["visit_times"] = others | self.spec.visit_times
        preparation["divide_by"] = {
            k: v for k, v in self.spec.divide_by.items() if k in found.biomarkers
        }
        return SavedModel(
            model=found.id,
            kind="table" if self.spec.columns else "series",
            preparation=Preparation(**preparation),
            time_unit=cohort.time_unit,
            dates=cohort.dates,
            units=cohort.units,
            ranges={name: each.range for name, each in cohort.values.items() if each.range},
            scaling=space["scaling"],
            feature_scaling=space["feature_scaling"],
            method=found.as_method(self.spec),
            admissibility=self.spec.admissibility,
            references=references,
            reference_labels=labels,
            usual_distances=fitted["usual_distances"],
        )

    def layout(self, model: str | None = None) -> dict[str, Any] | None:
        """The top of the model's dendrogram, or its map, with the cluster of each part."""
        found = self.model(model)
        first = next(m for m in self.models if (m.cohort, m.method) == (found.cohort, found.method))
        layout = self._fitted(first)["layouts"]
        return layout and {
            **layout,
            "clusters": self._fitted(found)["labels"][layout["members"]].tolist(),
        }

    def examples(self, count: int) -> pd.DataFrame:
        """The table `values`, for up to `count` patients drawn from each cluster."""
        model, rng = self.model(), np.random.default_rng(0)
        labels = self._fitted(model)["labels"]
        groups = (np.flatnonzero(labels == cluster) for cluster in np.unique(labels))
        drawn = [rng.choice(members, min(count, len(members)), replace=False) for members in groups]
        return self._values(model, labels, np.concatenate(drawn))

    def included_labels(self, model: Model) -> Ints:
        return np.asarray(self._fitted(model)["labels"], np.int64)

    def _row_of(self, model: Model) -> int:
        """Its place among the models of its cohort."""
        return [other.id for other in self.models if other.cohort == model.cohort].index(model.id)

    def _fitted(self, model: Model) -> dict[str, Any]:
        """What the search kept of a model."""
        row = self._row_of(model)
        return {name: rows[row] for name, rows in self._load(f"models-{model.cohort}").items()}

    def _table(self, name: str, model: str | None) -> pd.DataFrame:
        if name == "models":
            return self._ranked()
        found = self.model(model)
        if name in ("survival", "landmark"):
            if found.id != self.selected:
                raise NotFoundError("Survival is analysed for the selected model only.")
            return super()._table(name, model)
        fitted = self._fitted(found)
        labels = fitted["labels"]
        if name == "values":
            return self._values(found, labels, np.arange(len(labels)))
        cohort = self._load(f"cohort-{found.cohort}")
        observed = Series(cohort["observed"], cohort["offsets"])
        if name in ("courses", "trends"):
            describe = courses.mean_courses if name == "courses" else courses.trends
            return describe(observed, cohort["times"], found.biomarkers, labels, self.spec)
        patients, included = self._load("patients"), cohort["reason"] < 0
        if name == "transitions" and self.spec.diagnosis:
            stages = self.spec.diagnosis.stages
            return descriptions.transitions(patients["diagnoses"][included], stages, labels)
        if name == "covariates":
            return descriptions.covariates(patients["covariates"][included], labels)
        steps = list(self.cohorts[found.cohort].steps)
        table = labels_table(
            patients["ids"]["patient"].to_pandas(), cohort["reason"], steps, labels
        )
        if name == "labels":
            return table
        was_resampled = self.evidence and found.id == self.selected
        return with_measures(
            table,
            silhouette=fitted["silhouettes"].astype(np.float64).round(6),
            agreement=self._load("agreement") if was_resampled else np.full(len(labels), np.nan),
            filled_share=observed.missing_share(),
        )

    def _values(self, model: Model, labels: Ints, chosen: Ints) -> pd.DataFrame:
        cohort = self._load(f"cohort-{model.cohort}")
        observed = Series(cohort["observed"], cohort["offsets"])
        ids = self._load("patients")["ids"]["patient"].filter(cohort["reason"] < 0).take(chosen)
        times = cohort["times"][observed.rows_of(chosen)]
        return descriptions.values(
            observed.take(chosen), times, model.biomarkers, labels[chosen], ids
        )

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


def with_measures(labels: pd.DataFrame, **measures: np.ndarray) -> pd.DataFrame:
    """The included patients, each with their cluster and these figures."""
    included = labels[labels["excluded"].isna()].drop(columns="excluded")
    return included.assign(**measures).reset_index(drop=True)


def view_name(what: str, cohort: int, view: View) -> str:
    return f"{what}-{cohort}-{view.representation}-{view.radius}".lower()
