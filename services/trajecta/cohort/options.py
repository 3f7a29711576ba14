"""The parts of a spec that say how to read and prepare a cohort."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from trajecta.errors import InputError, suggest
from trajecta.io.summary import DateOrder, loosely
from trajecta.schema import Options

MAX_POINTS = 20_000  # in one series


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
Title = Annotated[str, Field(min_length=1, max_length=200)]
Filter = Literal["no_variability", "first_stage_throughout", "step_back", "many_transitions"]


class Columns(Options):
    patient: str = Field(description="The column that says whose row it is.")
    time: str | None = Field(None, description="Leave out for columns such as bili_0, bili_12.")
    variable: str | None = Field(None, description="With `value`, for a row per measurement.")
    value: str | None = Field(None, description="With `variable`, the column of the measurements.")
    unit: str | None = Field(None, description="Mixed units of one variable are refused.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.variable or self.value) and not (self.variable and self.value and self.time):
            raise InputError("A row per measurement needs time, variable and value.")
        return self


class Diagnosis(Options):
    column: str = Field(description="With the diagnosis at each visit.")
    stages: Names = Field(description="From healthy to worst.")
    baseline_column: str | None = Field(None, description="Used where baseline has no diagnosis.")
    aliases: dict[str, str] = Field({}, description="Other spellings, each with its stage.")

    @model_validator(mode="after")
    def _aliases_are_stages(self) -> Self:
        for stage in set(self.aliases.values()) - set(self.stages):
            raise InputError(f"No such stage. {suggest(stage, self.stages)}", field="aliases")
        return self


class Covariate(Options):
    column: str = Field(description="The covariate's column.")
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


class PatientTable(Options):
    """A second dataset with a row per patient, for outcomes and covariates."""

    dataset: str = Field(description="An uploaded dataset.")
    patient: str | None = Field(None, description="By default the same as columns.patient.")

    def key(self, visits: VisitOptions) -> str:
        """Its column of patients."""
        return self.patient or (visits.columns.patient if visits.columns else "patient")


class VisitOptions(Options):
    """The fields that lead from a table to each patient's values and their times."""

    columns: Columns | None = Field(
        None, description="Which columns of a table hold the patient and the time."
    )
    biomarkers: Names | None = Field(None, description="The variables whose courses are analysed.")
    missing: Missing | dict[str, Missing] = Field([], description="Codes that mean no value.")
    date_order: DateOrder | None = Field(
        None, description="For dates such as 03/04/2020, where the file does not show it."
    )
    visit_times: VisitTimes = Field({}, description="Labels to times; null leaves a visit out.")
    time_origin: TimeOrigin = Field(
        "auto",
        description="What time counts from: the file's own zero, or each patient's first visit.",
    )
    min_visits: int = Field(
        3,
        ge=1,
        le=MAX_POINTS,
        description="Patients with fewer values of a biomarker are excluded.",
    )
    divide_by: dict[str, str] = Field({}, description="Biomarker to column, at the same visit.")
    transform: dict[str, Literal["log", "log1p", "sqrt"]] = Field(
        {}, description="By biomarker, for skewed values."
    )
    titles: dict[str, Title] = Field({}, description="For reports: a column's name, with its unit.")
    time_unit: Title | None = Field(
        None, description="For reports, such as days. It converts nothing."
    )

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

    def check_biomarkers_named(self, **fields: Iterable[str]) -> None:
        """Each of these fields has names that must be among the biomarkers."""
        known = self.biomarkers or []
        for field, names in fields.items():
            for name in set(names) - set(known):
                message = f"{name!r} is not among the biomarkers. {suggest(name, known)}"
                raise InputError(message, field=field)


class Preparation(VisitOptions):
    """The fields that lead on from there to series."""

    timeline: Literal["auto", "as_observed"] | Timeline | dict[str, Timeline] = Field(
        "auto",
        description="The time points that visits are matched to, for all biomarkers or for each.",
    )
    fill: Literal["model", "carry_forward"] = Field(
        "model", description="How the gaps before a first value and after a last one are filled."
    )
    fill_baseline: Literal["first_value", "cohort_mean"] | None = Field(
        None, description="For carry_forward, which it implies; there first_value by default."
    )
    scale: Literal["standard", "minmax", "none", "per_series"] = Field(
        "standard", description="How biomarkers are put on a common scale."
    )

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
