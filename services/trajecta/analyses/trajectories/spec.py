"""The spec of the `trajectories` analysis."""

import itertools
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from trajecta.analyses.inline import InlineVisits
from trajecta.analyses.trajectories import presets
from trajecta.analysis import Inputs, Workspace
from trajecta.clustering.capacity import check_capacity
from trajecta.clustering.methods import SearchOptions
from trajecta.cohort.checks import check_descriptors, check_named_keys, check_table
from trajecta.cohort.options import (
    Covariate,
    Covariates,
    Diagnosis,
    Filter,
    Names,
    PatientTable,
    Preparation,
    as_covariates,
)
from trajecta.cohort.survival.options import SurvivalOptions
from trajecta.errors import InputError
from trajecta.steps import Step

MAX_MODELS = 20_000


class TrajectoriesSpec(SearchOptions, Preparation, InlineVisits):
    """Group patients by the course of their biomarkers."""

    first_step: ClassVar[Step] = Step("analyses.trajectories.steps:prepare", "preparing", 0.05)

    analysis: Literal["trajectories"] = Field("trajectories", description="The kind of job.")
    preset: Literal["adni"] | None = Field(None, description="A whole study's defaults.")
    biomarker_sets: (
        Literal["singles", "pairs"]
        | Annotated[list[Literal["singles", "pairs"] | Names], Field(min_length=1, max_length=1000)]
        | None
    ) = Field(None, description="Repeat all methods for single biomarkers, pairs or these lists.")
    filters: list[Filter] = Field([], description="Further reasons to exclude a patient.")
    select_by: Literal["separation", "silhouette", "progression_accuracy"] = Field(
        "separation", description="What decides between the admissible models."
    )
    diagnosis: Diagnosis | None = Field(
        None, description="For Progression Accuracy and transitions."
    )
    covariates: Covariates = Field(
        [], description="Columns to describe the clusters by. They never change them."
    )
    patient_table: PatientTable | None = Field(
        None, description="A second dataset, for outcomes and covariates."
    )
    survival: SurvivalOptions | None = Field(None, description="Compare the clusters' survival.")
    evidence: bool = Field(True, description="Test whether the selected clusters are real.")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        is_adni = isinstance(given, dict) and given.get("preset") == "adni"
        return presets.adni(given) if is_adni else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        by_diagnosis = set(self.filters) - {"no_variability"}
        if self.diagnosis is None and (by_diagnosis or self.select_by == "progression_accuracy"):
            raise InputError(
                "The `filters` by diagnosis need it, as does progression_accuracy.",
                field="diagnosis",
            )
        if self.biomarkers is None and isinstance(self.biomarker_sets, list):
            named = [
                name for group in self.biomarker_sets if isinstance(group, list) for name in group
            ]
            self.biomarkers = list(dict.fromkeys(named)) or None
        return self

    def sets(self) -> list[list[str]]:
        """The sets of biomarkers to compare, each once."""
        names, given = self.biomarkers or [], self.biomarker_sets
        sets: dict[frozenset[str], list[str]] = {}
        for entry in [given] if isinstance(given, str) else given or [names]:
            size = 1 if entry == "singles" else 2
            for group in (
                [entry] if isinstance(entry, list) else itertools.combinations(names, size)
            ):
                sets.setdefault(frozenset(group), list(group))
                if len(sets) > MAX_MODELS:
                    break
        return list(sets.values())

    def variables(self) -> list[str]:
        return super().variables() + [name for _, name in self.descriptors()]

    def descriptors(self) -> list[tuple[str, str]]:
        """The fields that name a variable other than a biomarker, each with that name."""
        named = [("covariates", covariate.column) for covariate in self.covariate_options()]
        if self.diagnosis:
            named += [("diagnosis.column", self.diagnosis.column)]
        if self.diagnosis and self.diagnosis.baseline_column:
            named += [("diagnosis.baseline_column", self.diagnosis.baseline_column)]
        return named + (self.survival.descriptors() if self.survival else [])

    def covariate_options(self) -> list[Covariate]:
        return as_covariates(self.covariates)

    def datasets(self) -> list[str]:
        return super().datasets() + ([self.patient_table.dataset] if self.patient_table else [])

    def check(self, inputs: Inputs) -> None:
        summary = inputs.summary(self.required_dataset())
        patient = check_table(self, summary)
        self.check_biomarkers_named(
            transform=self.transform,
            divide_by=self.divide_by,
            timeline=self.timeline if isinstance(self.timeline, dict) else (),
            biomarker_sets={name for group in self.sets() for name in group},
        )
        self._check_timelines()
        check_named_keys(self, self.patient_table, summary, inputs)
        check_descriptors(self.descriptors(), self, self.patient_table, summary, inputs)
        models = len(sets := self.sets()) * self.models_per_set()
        if not 0 < models <= MAX_MODELS:
            message = f"The spec gives {models:,} models; there must be 1 to {MAX_MODELS:,}."
            raise InputError(message, field="biomarker_sets")
        patients = patient.distinct or summary.rows
        check_capacity(self, patients, self._length(summary.rows / patients), sets, inputs)

    def _length(self, rows_each: float) -> float:
        """Roughly, of a patient's series."""
        if isinstance(self.timeline, str):
            return rows_each
        timelines = self.timeline.values() if isinstance(self.timeline, dict) else [self.timeline]
        return max(map(len, timelines))

    def _check_timelines(self) -> None:
        timeline = self.timeline
        for method in self.methods if timeline == "as_observed" else ():
            if method.needs_equal_lengths:
                message = f"The {method.representation} representation needs a common timeline."
                raise InputError(message, field="timeline")
        if isinstance(timeline, str):
            return
        for names in self.sets():
            points = {
                len(timeline if isinstance(timeline, list) else timeline.get(n, [])) for n in names
            }
            if len(points) > 1 or 0 in points:
                message = (
                    f"{', '.join(names)}: each needs a timeline, all with equally many points."
                )
                raise InputError(message, field="timeline")
            if min(points) < self.min_visits:
                raise InputError(
                    "The timeline has fewer points than min_visits.", field="min_visits"
                )


SPEC = TrajectoriesSpec
Work = Workspace[TrajectoriesSpec]
