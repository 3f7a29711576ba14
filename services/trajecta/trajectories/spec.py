"""The spec of the `trajectories` analysis."""

import itertools
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from trajecta.analysis import Inputs, Step
from trajecta.clustering.options import ALGORITHMS, NEED_EUCLIDEAN, Admissibility, Clusterer
from trajecta.errors import InputError, suggest
from trajecta.schema import Options
from trajecta.tables.dataset import Dataset
from trajecta.tables.summary import DateOrder, loosely
from trajecta.trajectories import presets
from trajecta.trajectories.inline import InlineData

MAX_POINTS = 20_000  # in one series
MAX_MODELS = 20_000


def _increasing(times: list[float]) -> list[float]:
    if any(a >= b for a, b in itertools.pairwise(times)):
        raise InputError("The times must increase.")
    return times


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise InputError("A name is listed twice.")
    return names


Timeline = Annotated[
    list[float], Field(min_length=2, max_length=MAX_POINTS), AfterValidator(_increasing)
]
Names = Annotated[list[str], Field(min_length=1, max_length=1000), AfterValidator(_distinct)]
Missing = Annotated[list[float | str], Field(max_length=1000)]
TimeOrigin = Literal["auto", "given", "first_visit"]
VisitTimes = Annotated[dict[str, float | None], Field(max_length=MAX_POINTS)]
Representation = Literal["dtw", "visits", "baseline", "polynomial"]
Filter = Literal["no_variability", "first_stage_throughout", "step_back", "many_transitions"]


class Columns(Options):
    patient: str
    time: str | None = Field(None, description="Leave out for columns such as bili_0, bili_12.")
    variable: str | None = Field(None, description="With `value`, for a row per measurement.")
    value: str | None = None
    unit: str | None = Field(None, description="Mixed units of one variable are refused.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.variable or self.value) and not (self.variable and self.value and self.time):
            raise InputError("A row per measurement needs time, variable and value.")
        return self


class View(NamedTuple):
    """A representation and, for DTW, the radius that applies."""

    representation: str
    radius: int | None = None


class Method(Clusterer):
    representation: Representation = "dtw"
    radius: Literal["auto"] | Annotated[int, Field(ge=0, le=10**9)] | None = Field(
        "auto", description="DTW's band in steps: auto is a tenth of the length, null is none."
    )

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.representation != "dtw":
            if isinstance(self.radius, int):
                raise InputError("Only dtw has a radius.", field="radius")
        elif not ALGORITHMS[self.algorithm].works_on_dtw:
            raise InputError(f"{self.algorithm} needs features, not dtw.", field="representation")
        elif self.linkage in NEED_EUCLIDEAN:
            raise InputError(f"{self.linkage} needs Euclidean distances, not dtw.", field="linkage")
        elif self.metric:
            raise InputError("dtw is a distance of its own.", field="metric")
        return self


class Diagnosis(Options):
    column: str
    stages: Names = Field(description="From healthy to worst.")
    baseline_column: str | None = Field(None, description="Used where baseline has no diagnosis.")
    aliases: dict[str, str] = Field({}, description="Other spellings, each with its stage.")

    @model_validator(mode="after")
    def _aliases_are_stages(self) -> Self:
        for stage in set(self.aliases.values()) - set(self.stages):
            raise InputError(f"No such stage. {suggest(stage, self.stages)}", field="aliases")
        return self


class Covariate(Options):
    column: str
    at: Literal["first", "last"] = Field("first", description="Which of a patient's values.")
    categorical: bool = Field(False, description="Treat numbers as categories.")

    @property
    def name(self) -> str:
        return self.column if self.at == "first" else f"last {self.column}"


def as_covariates(given: list[str | Covariate]) -> list[Covariate]:
    return [Covariate(column=each) if isinstance(each, str) else each for each in given]


def _listed_once(given: list[str | Covariate]) -> list[str | Covariate]:
    _distinct([covariate.name for covariate in as_covariates(given)])
    return given


Covariates = Annotated[list[str | Covariate], Field(max_length=200), AfterValidator(_listed_once)]


class SurvivalOptions(Options):
    time: str
    last_contact: str | None = Field(None, description="Gives the time where `time` is empty.")
    status: str
    event: float | str | Missing = Field(description="The status, or statuses, of the event.")
    censored: float | str | Missing | None = Field(
        None, description="By default 0, or the only other status. The rest are competing events."
    )
    landmark: float | None = Field(
        None, description="By default the time by which most patients have min_visits values."
    )
    scale: float = Field(1, gt=0, description="Turns survival times into the visits' unit.")
    clock: Literal["auto", "since_origin", "since_first_visit", "visit_clock"] = Field(
        "auto", description="What the times count from. On the visits' clock, an age is an age."
    )
    adjust_for: Covariates | None = Field(
        None, description="For the Cox model. By default the covariates known at the landmark."
    )

    def descriptors(self) -> list[tuple[str, str]]:
        named = [("time", self.time), ("status", self.status), ("last_contact", self.last_contact)]
        named += [("adjust_for", each.column) for each in as_covariates(self.adjust_for or [])]
        return [(f"survival.{field}", name) for field, name in named if name]


class PatientTable(Options):
    """A second dataset with a row per patient, for outcomes and covariates."""

    dataset: str
    patient: str | None = Field(None, description="By default the same as columns.patient.")

    def key(self, visits: "Preparation") -> str:
        """Its column of patients."""
        return self.patient or (visits.columns.patient if visits.columns else "patient")


class Preparation(Options):
    """The fields that lead from a table to series."""

    columns: Columns | None = None
    biomarkers: Names | None = None
    missing: Missing | dict[str, Missing] = Field([], description="Codes that mean no value.")
    date_order: DateOrder | None = None
    visit_times: VisitTimes = Field({}, description="Labels to times; null leaves a visit out.")
    time_origin: TimeOrigin = "auto"
    timeline: Literal["auto", "as_observed"] | Timeline | dict[str, Timeline] = "auto"
    min_visits: int = Field(3, ge=1, le=MAX_POINTS)
    divide_by: dict[str, str] = Field({}, description="Biomarker to column, at the same visit.")
    transform: dict[str, Literal["log", "log1p", "sqrt"]] = {}
    fill: Literal["model", "carry_forward"] = Field(
        "model", description="How the gaps before a first value and after a last one are filled."
    )
    fill_baseline: Literal["first_value", "cohort_mean"] | None = Field(
        None, description="For carry_forward, which it implies; there first_value by default."
    )
    scale: Literal["standard", "minmax", "none", "per_series"] = "standard"

    @model_validator(mode="after")
    def _one_rule_of_filling(self) -> Self:
        if self.fill_baseline and "fill" not in self.model_fields_set:
            self.fill = "carry_forward"
        if self.fill == "carry_forward":
            self.fill_baseline = self.fill_baseline or "first_value"
        elif self.fill_baseline:
            raise InputError("It belongs to carry_forward, not to model.", field="fill_baseline")
        return self

    @property
    def is_on_timeline(self) -> bool:
        return self.columns is not None and self.timeline != "as_observed"

    def missing_codes(self, *names: str) -> list[float | str]:
        """Those for a variable, and for the column that holds it."""
        if isinstance(self.missing, list):
            return self.missing
        return [code for key in self._missing_keys(names) for code in self.missing[key]]

    def lists_codes(self, *names: str) -> bool:
        return bool(self._missing_keys(names))

    def _missing_keys(self, names: Sequence[str]) -> list[str]:
        keys = list(self.missing) if isinstance(self.missing, dict) else []
        return [key for key in keys if loosely(key) in map(loosely, names)]

    def variables(self) -> list[str]:
        """The names that the spec reads as variables."""
        return [*(self.biomarkers or []), *self.divide_by.values()]


class TrajectoriesSpec(Preparation, InlineData):
    """Group patients by the course of their biomarkers."""

    first_step: ClassVar[Step] = Step("trajectories.steps:prepare", "preparing", 0.05)

    analysis: Literal["trajectories"] = "trajectories"
    preset: Literal["adni"] | None = Field(None, description="A whole study's defaults.")
    biomarker_sets: (
        Literal["singles", "pairs"]
        | Annotated[list[Literal["singles", "pairs"] | Names], Field(min_length=1, max_length=1000)]
        | None
    ) = None
    filters: list[Filter] = []
    methods: list[Method] = Field(default_factory=lambda: [Method()], min_length=1, max_length=200)
    admissibility: Admissibility = Admissibility()
    select_by: Literal["separation", "silhouette", "progression_accuracy"] = "separation"
    diagnosis: Diagnosis | None = None
    covariates: Covariates = []
    patient_table: PatientTable | None = None
    survival: SurvivalOptions | None = None
    evidence: bool = Field(True, description="Test whether the selected clusters are real.")
    keep_distances: bool = False
    sample_size: int | None = Field(
        None, ge=100, description="Cluster samples of this size, even if a full matrix would fit."
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        is_adni = isinstance(given, dict) and given.get("preset") == "adni"
        return presets.adni(given) if is_adni else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        by_diagnosis = set(self.filters) - {"no_variability"}
        if self.diagnosis is None and (by_diagnosis or self.select_by == "progression_accuracy"):
            raise InputError("These filters, or select_by, need it.", field="diagnosis")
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

    def models_per_set(self) -> int:
        return sum(len(method.ks) or 1 for method in self.methods)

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

    def take_inline_data(self) -> Dataset | None:
        dataset = self._take_data(self.biomarkers)
        if dataset and dataset.summary.kind == "series":
            self.biomarkers = [column.name for column in dataset.summary.columns[1:]]
        return dataset

    def datasets(self) -> list[str]:
        return super().datasets() + ([self.patient_table.dataset] if self.patient_table else [])

    def check(self, inputs: Inputs) -> None:
        from trajecta.trajectories.checks import check  # which imports this module

        check(self, inputs)
