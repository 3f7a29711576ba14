"""The result of the `latent_classes` analysis, and its tables."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from trajecta.analyses.latent_classes import artifacts
from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.analyses.latent_classes.spec import LatentClassesSpec
from trajecta.analyses.selected import SelectionResult
from trajecta.analysis import File, text_file
from trajecta.arrays import Floats, Ints
from trajecta.artifact import Artifact
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.labels import labels_table
from trajecta.cohort.patients import Patients
from trajecta.cohort.summary import CohortSummary
from trajecta.errors import NotFoundError
from trajecta.evidence.result import ClassEvidence
from trajecta.latent import tables
from trajecta.latent.saved import SavedClasses
from trajecta.outcomes import descriptions


class LatentClassesResult(SelectionResult):
    """The models that were fitted, the one that was selected, and the evidence for its classes."""

    examine_step: ClassVar[str] = "analyses.latent_classes.steps:examine_model"
    examined_tables: ClassVar[tuple[str, ...]] = (
        *SelectionResult.examined_tables,
        "covariates",
        "comparisons",
        "odds_ratios",
        "incidence",
    )

    analysis: Literal["latent_classes"] = Field("latent_classes", description="The kind of job.")
    cohort: CohortSummary = Field(description="That of all models.")
    models: list[ClassModel] = Field(description="All that were tried, in the spec's order.")
    selected: str = Field(description="The id of the admissible model with the lowest BIC.")
    searched_patients: int = Field(description="On how many the starts were tried.")
    evidence: ClassEvidence | None = Field(None, description="Whether its classes are real.")
    spec: LatentClassesSpec = Field(description="With its defaults filled in.")

    def model(self, model_id: str | None = None) -> ClassModel:
        """A fitted model; by default the selected one."""
        for model in self.models:
            if model.id == (model_id or self.described or self.selected):
                if not model.converged:
                    raise NotFoundError(f"Model {model.id} was not fitted. {model.reason}")
                return model
        raise NotFoundError(f"There is no such model. They are m1 to m{len(self.models)}.")

    def model_id(self, wanted: str | None) -> str:
        return self.model(wanted).id

    def files(self) -> list[File]:
        saved = text_file("model.json", "model", lambda: self.saved_model().model_dump_json())
        return [*super().files(), saved]

    def saved_model(self, model: str | None = None) -> SavedClasses:
        found = self.model(model)
        origin = self.origin(found.id, self.observed(), self.included_labels(found))
        return self.fitted(found).model_copy(update={"origin": origin})

    def fitted(self, model: ClassModel) -> SavedClasses:
        return self._load(artifacts.FITTED.of(model.id)).saved

    def patients(self) -> Patients:
        return self._load(artifacts.PATIENTS)

    def posteriors(self, model: ClassModel) -> Floats:
        """By class and included patient."""
        stored = self._load(artifacts.POSTERIORS.of(model.id)).astype(np.float64)
        return np.asarray(stored / stored.sum(axis=0))

    def included_labels(self, model: ClassModel) -> Ints:
        return np.asarray(self._load(artifacts.POSTERIORS.of(model.id)).argmax(axis=0))

    def observed(self) -> Cohort:
        return self._load(artifacts.COHORT)

    def observed_range(self, biomarker: str) -> tuple[float, float]:
        values = self.observed().observed.values[:, self.cohort.biomarkers.index(biomarker)]
        return np.nanmin(values), np.nanmax(values)

    def examples(self, count: int) -> pd.DataFrame:
        """The table `values`, for up to `count` patients drawn from each class."""
        model = self.model()
        return self._values(model, descriptions.examples(self.included_labels(model), count))

    def _table(self, name: str, model: str | None) -> pd.DataFrame:
        if name == "models":
            return self._compared()
        found = self.model(model)
        if name == "classes":
            table = pd.DataFrame([each.model_dump() for each in found.classes], dtype=float)
            return pd.DataFrame({"cluster": range(found.k), "patients": found.sizes}).join(table)
        if name == "values":
            return self._values(found, np.arange(self.cohort.included))
        if name in ("labels", "posteriors"):
            ids, cohort = self._load(artifacts.PATIENTS).ids["patient"].to_pandas(), self.observed()
            if name == "labels":
                return labels_table(ids, cohort, self.included_labels(found))
            return tables.posteriors(ids[cohort.reason < 0], self.posteriors(found))
        if name in (own := self._load(artifacts.FITTED.of(found.id)).tables):
            return own[name].copy()
        return super()._table(name, model)

    def _values(self, model: ClassModel, chosen: Ints) -> pd.DataFrame:
        ids = self._load(artifacts.PATIENTS).ids["patient"]
        return descriptions.values(self.observed(), ids, self.included_labels(model), chosen)

    def _compared(self) -> pd.DataFrame:
        rows = [
            model.model_dump(exclude={"classes", "bootstrap"})
            | {
                "families": " + ".join(model.families),
                "sizes": " ".join(map(str, model.sizes)),
                "bootstrap_p_value": model.bootstrap and model.bootstrap.p_value,
            }
            for model in self.models
        ]
        numbers = dict.fromkeys(["entropy", "bootstrap_p_value"], "float64")
        table = pd.DataFrame(rows).astype(numbers | {"n_parameters": "Int64", "rank": "Int64"})
        table["reason"] = table.pop("reason").astype("str")  # the long text stands last
        return table


RESULT = LatentClassesResult
DRAFT = Artifact("draft", LatentClassesResult)  # as it stood when its model was selected
