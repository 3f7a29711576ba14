"""The result of the `trajectories` analysis, and its tables."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from trajecta.analyses.selected import SelectionResult
from trajecta.analyses.trajectories import artifacts
from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.analyses.trajectories.selection import Selection
from trajecta.analyses.trajectories.spec import TrajectoriesSpec
from trajecta.analysis import File, text_file
from trajecta.arrays import Floats, Ints
from trajecta.artifact import Artifact
from trajecta.clustering.saved import SavedModel
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.labels import labels_table, with_measures
from trajecta.cohort.patients import Patients
from trajecta.cohort.saved import reading_of
from trajecta.cohort.summary import CohortSummary
from trajecta.errors import NotFoundError
from trajecta.evidence.result import Evidence
from trajecta.models.state import Dendrogram, NeuronMap, State
from trajecta.outcomes import courses, descriptions

DESCRIPTIVE_TABLES = ("courses", "trends", "transitions", "covariates")


class TrajectoriesResult(SelectionResult):
    """The models that were tried, the one that was selected, and the evidence for it."""

    examine_step: ClassVar[str] = "analyses.trajectories.steps:examine_model"

    analysis: Literal["trajectories"] = Field("trajectories", description="The kind of job.")
    cohort: CohortSummary = Field(description="The selected model's.")
    cohorts: list[CohortSummary] = Field(description="One for each set of biomarkers.")
    models: list[ModelSummary] = Field(description="All that were tried, in the spec's order.")
    selected: str | None = Field(description="A model's id; null if none has two clusters.")
    selection: Selection | None = Field(None, description="How; null in results of version 0.1.")
    evidence: Evidence | None = Field(None, description="Whether the selected clusters are real.")
    spec: TrajectoriesSpec = Field(description="With its defaults filled in.")

    def model(self, model_id: str | None = None) -> ModelSummary:
        """A fitted model; by default the selected one, or the first if none has two clusters."""
        wanted = model_id or self.described or self.selected
        for model in self.models:
            if model.id == wanted and model.reason:
                raise NotFoundError(f"Model {model.id} was not fitted. {model.reason}")
            if wanted in (model.id, None) and not model.reason:
                return model
        raise NotFoundError(f"There is no such model. They are m1 to m{len(self.models)}.")

    def model_id(self, wanted: str | None) -> str:
        return self.model(wanted).id

    def files(self) -> list[File]:
        files = super().files()
        if self.selected:
            files += [
                text_file("model.json", "model", lambda: self.saved_model().model_dump_json())
            ]
        if self.selected and self.spec.keep_distances:
            files += [File("distances.npy", "distances", lambda to: np.save(to, self.distances()))]
        return files

    def distances_artifact(self, model: str | None) -> Artifact[Floats]:
        if not self.spec.keep_distances:
            raise NotFoundError("The distances were not kept. Set keep_distances in the spec.")
        found = self.model(model)
        return artifacts.DISTANCES.of(found.cohort, found.view.key)

    def saved_model(self, model: str | None = None) -> SavedModel:
        found = self.model(model)
        cohort, view = self.cohorts[found.cohort], self.prepared_view(found)
        state = self.state(found)
        fields = dict(state) | dict(view.preparation)
        if not state.references:
            assert view.members is not None
            fields["references"] = view.members.to_lists()
            fields["reference_labels"] = self.included_labels(found).tolist()
        return SavedModel(
            **fields,
            **reading_of(cohort, self.spec, [name for _, name in self.spec.descriptors()]),
            model=found.id,
            feature_scaling=view.feature_scaling,
            method=found.as_method(self.spec),
            admissibility=self.spec.admissibility,
            origin=self.origin(found.id, self.observed(found), self.included_labels(found)),
        )

    def state(self, model: ModelSummary) -> State:
        state = self._fitted(model).states[self._row_of(model)]
        assert state is not None
        return state

    def observed(self, model: ModelSummary) -> Cohort:
        return self._load(artifacts.COHORT.of(model.cohort))

    def patients(self) -> Patients:
        return self._load(artifacts.PATIENTS)

    def prepared_view(self, model: ModelSummary) -> artifacts.PreparedView:
        return self._load(artifacts.VIEW.of(model.cohort, model.view.key))

    def included_labels(self, model: ModelSummary) -> Ints:
        return np.asarray(self._fitted(model).labels[self._row_of(model)], np.int64)

    def layout(self, model: ModelSummary) -> Dendrogram | NeuronMap | None:
        """The top of the model's dendrogram, or its map."""
        first = next(m for m in self.models if (m.cohort, m.method) == (model.cohort, model.method))
        return self._fitted(first).layouts[self._row_of(first)]

    def examples(self, count: int) -> pd.DataFrame:
        """The table `values`, for up to `count` patients drawn from each cluster."""
        model = self.model()
        return self._values(model, descriptions.examples(self.included_labels(model), count))

    def _describe(self, name: str, model: ModelSummary) -> pd.DataFrame:
        """These take statistics, which would be wasted on the many models that nobody looks at."""
        cohort, labels = self.observed(model), self.included_labels(model)
        if name in ("courses", "trends"):
            describe = courses.mean_courses if name == "courses" else courses.trends
            return describe(cohort.observed, cohort.times, model.biomarkers, labels, self.spec)
        patients, included = self._load(artifacts.PATIENTS), cohort.reason < 0
        if name == "transitions":
            assert self.spec.diagnosis and patients.diagnoses is not None
            stages = self.spec.diagnosis.stages
            return descriptions.transitions(patients.diagnoses[included], stages, labels)
        assert patients.covariates is not None
        return descriptions.covariates(patients.covariates[included], labels)

    def _row_of(self, model: ModelSummary) -> int:
        """Its place among the models of its cohort."""
        return [other.id for other in self.models if other.cohort == model.cohort].index(model.id)

    def _fitted(self, model: ModelSummary) -> artifacts.FittedModels:
        return self._load(artifacts.MODELS.of(model.cohort))

    def _table(self, name: str, model: str | None) -> pd.DataFrame:
        if name == "models":
            return self._ranked()
        found = self.model(model)
        if name in DESCRIPTIVE_TABLES:
            return self._once(f"{name}-{found.id}", lambda: self._describe(name, found))
        if name == "values":
            return self._values(found, np.arange(self.cohorts[found.cohort].included))
        if name in ("labels", "patients"):
            return self._labels(found) if name == "labels" else self._patients(found)
        return super()._table(name, model)

    def _labels(self, model: ModelSummary) -> pd.DataFrame:
        ids = self._load(artifacts.PATIENTS).ids["patient"].to_pandas()
        cohort = self.observed(model)
        return labels_table(ids, cohort, self.included_labels(model))

    def _patients(self, model: ModelSummary) -> pd.DataFrame:
        cohort = self.observed(model)
        silhouettes = self._fitted(model).silhouettes[self._row_of(model)]
        agreement = np.full(len(silhouettes), np.nan)
        if self.evidence and model.id == self.evidence.model:
            agreement = self._load(artifacts.AGREEMENT)
        return with_measures(
            self._labels(model),
            silhouette=silhouettes.astype(np.float64).round(6),
            agreement=agreement,
            filled_share=cohort.observed.missing_share(),
        )

    def _values(self, model: ModelSummary, chosen: Ints) -> pd.DataFrame:
        cohort = self.observed(model)
        ids = self._load(artifacts.PATIENTS).ids["patient"]
        return descriptions.values(cohort, ids, self.included_labels(model), chosen)

    def _ranked(self) -> pd.DataFrame:
        rows = [
            model.model_dump(
                exclude={"cohort", "method", "searched", "scores", "silhouette_sample"}
            )
            | {
                "biomarkers": " + ".join(model.biomarkers),
                "parameters": " ".join(f"{k}={v}" for k, v in model.parameters.items()),
                "sizes": " ".join(map(str, model.sizes)),
            }
            | model.scores
            for model in self.models
        ]
        table = pd.DataFrame(rows).astype({"k": "Int64", "rank": "Int64"})
        table.insert(0, "rank", table.pop("rank"))
        return table.sort_values("rank", kind="stable", ignore_index=True)


RESULT = TrajectoriesResult
DRAFT = Artifact("draft", TrajectoriesResult)  # as it stood when its model was selected
