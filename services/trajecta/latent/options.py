"""The parts of a spec that say which latent-class models to fit."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from trajecta.cohort.options import (
    MAX_POINTS,
    Covariate,
    Covariates,
    PatientTable,
    Preparation,
    Timeline,
    VisitOptions,
    as_covariates,
)
from trajecta.cohort.survival.options import SurvivalOptions
from trajecta.errors import InputError
from trajecta.schema import Options

MAX_CLASSES, MAX_KNOTS = 12, 15


def _rising(limits: list[float | None]) -> list[float | None]:
    floor, ceiling = limits
    if floor is not None and ceiling is not None and floor >= ceiling:
        raise InputError("The floor comes first, and lies below the ceiling.")
    return limits


Shape = Literal["linear", "quadratic", "cubic", "spline"]
Random = Literal["none", "intercept", "slope", "curve"]
Family = Literal[
    "normal", "spline_link", "censored_normal", "poisson", "zero_inflated_poisson", "binary"
]
Classes = Annotated[int, Field(ge=1, le=MAX_CLASSES)]
Knots = Annotated[int, Field(ge=2, le=MAX_KNOTS)] | Annotated[Timeline, Field(max_length=MAX_KNOTS)]
Limits = Annotated[list[float | None], Field(min_length=2, max_length=2), AfterValidator(_rising)]

WITH_RANDOM_EFFECTS = ("normal", "spline_link")
DISCRETE = ("poisson", "zero_inflated_poisson", "binary")
NO_LAST_VALUE = "A model cannot use a patient's last value."


class Adjustment(NamedTuple):
    covariate: Covariate
    with_time: bool


class ClassMethod(Options):
    """One form of model, for one or several numbers of classes."""

    curve: Shape = Field("quadratic", description="Each class's course; `spline` is natural cubic.")
    random: Literal["auto"] | Random = Field(
        "auto",
        description="What varies between the patients of a class. `slope` includes the intercept, "
        "and is the default where the family has random effects.",
    )
    variances: Literal["shared", "by_class"] = Field(
        "shared", description="Whether classes differ in their noise and their spread."
    )
    family: Family | dict[str, Family] = Field(
        "normal", description="How values lie around a curve, for all biomarkers or for each."
    )
    k: Classes | Annotated[list[Classes], Field(min_length=1)] = Field(
        [1, 2, 3, 4, 5, 6], description="The numbers of classes to try."
    )
    starts: int = Field(30, ge=1, le=3000, description="Random starts for each number of classes.")
    knots: Knots | dict[str, Knots] = Field(
        5, description="Of the spline link: how many, at quantiles, or their values."
    )
    time_knots: Knots = Field(4, description="Likewise of a spline curve, with both ends.")
    limits: Limits | dict[str, Limits] | None = Field(
        None,
        description="The floor and ceiling of `censored_normal`. By default where values pile up.",
    )
    adjust_for: Covariates = Field(
        [], description="Covariates of the curves, for all classes; `male*time` adds the slope."
    )
    membership: Covariates = Field([], description="Covariates of the class, at the first visit.")
    joint: bool = Field(False, description="Fit the event of `survival` together with the curves.")

    @field_validator("k")
    @classmethod
    def _in_order(cls, k: int | list[int]) -> int | list[int]:
        return k if isinstance(k, int) else sorted(set(k))

    @model_validator(mode="after")
    def _each_option_has_an_effect(self) -> Self:
        families = set(self.family.values()) if isinstance(self.family, dict) else {self.family}
        applies = {
            "knots": ("spline_link" in families, "the family spline_link"),
            "limits": ("censored_normal" in families, "the family censored_normal"),
            "time_knots": (self.curve == "spline", "the curve spline"),
        }
        for name, (is_used, owner) in applies.items():
            if not is_used and getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(f"It belongs to {owner}.", field=name)
        for name in ("adjust_for", "membership"):
            if any(each.at == "last" for each in as_covariates(getattr(self, name))):
                raise InputError(NO_LAST_VALUE, field=name)
        return self

    @property
    def ks(self) -> list[int]:
        return [self.k] if isinstance(self.k, int) else self.k

    def family_of(self, biomarker: str) -> Family:
        family = self.family
        return family.get(biomarker, "normal") if isinstance(family, dict) else family

    def is_discrete(self, biomarker: str) -> bool:
        return self.family_of(biomarker) in DISCRETE

    def random_effects(self, biomarkers: list[str]) -> Random:
        """Of the biomarkers whose family has them."""
        if not any(self.family_of(name) in WITH_RANDOM_EFFECTS for name in biomarkers):
            return "none"
        return "slope" if self.random == "auto" else self.random

    def adjustments(self, time_column: str | None) -> list[Adjustment]:
        """`male*time`, `time*male`, or the same with the name of the time column."""
        found: dict[str, Adjustment] = {}
        for each in as_covariates(self.adjust_for):
            factors = [name.strip() for name in each.column.split("*")]
            others = [name for name in factors if name not in ("time", time_column)]
            with_time = len(factors) == 2 and len(others) == 1
            column = others[0] if with_time else each.column
            if with_time or column not in found:
                found[column] = Adjustment(each.model_copy(update={"column": column}), with_time)
        return list(found.values())


class ClassSurvival(SurvivalOptions):
    entry: str | None = Field(
        None, description="For a joint model, when being at risk began. By default the first value."
    )

    def descriptors(self) -> list[tuple[str, str]]:
        return super().descriptors() + ([("survival.entry", self.entry)] if self.entry else [])


DEFAULT_METHODS = [
    ClassMethod(curve="linear", random="intercept"),
    ClassMethod(curve="linear", random="slope"),
    ClassMethod(curve="quadratic", random="slope"),
    ClassMethod(curve="quadratic", random="curve"),
    ClassMethod(curve="spline", random="slope"),
]


class ClassOptions(VisitOptions):
    """The fields that lead from a table to fitted models."""

    min_visits: int = Field(
        1,
        ge=1,
        le=MAX_POINTS,
        description="Of each biomarker. With 1, one value of any biomarker is enough.",
    )
    methods: list[ClassMethod] = Field(
        DEFAULT_METHODS, min_length=1, max_length=100, description="The forms of model to try."
    )
    patient_table: PatientTable | None = Field(
        None, description="A second dataset, for outcomes and covariates."
    )
    survival: ClassSurvival | None = Field(
        None, description="Compare the classes' survival, or fit it with them in a `joint` model."
    )

    @property
    def time_column(self) -> str | None:
        return self.columns.time if self.columns else None

    def preparation(self) -> Preparation:
        fields = {name: getattr(self, name) for name in VisitOptions.model_fields}
        return Preparation(**fields, timeline="as_observed")

    def hazard_covariates(self) -> list[Covariate]:
        is_joint = any(method.joint for method in self.methods)
        return as_covariates(self.survival.adjust_for or []) if self.survival and is_joint else []

    def model_covariates(self) -> list[Covariate]:
        """Those of all methods, since models compare only if they have the same patients."""
        listed = self.hazard_covariates()
        for method in self.methods:
            listed += [each.covariate for each in method.adjustments(self.time_column)]
            listed += as_covariates(method.membership)
        categorical = {each.column for each in listed if each.categorical}
        columns = dict.fromkeys(each.column for each in listed)
        return [Covariate(column=name, categorical=name in categorical) for name in columns]

    def check_methods(self) -> None:
        """Against the biomarkers, once those are known."""
        names = self.biomarkers or []
        self.check_biomarkers_named(transform=self.transform, divide_by=self.divide_by)
        for at, method in enumerate(self.methods):
            by_name = {
                f"methods.{at}.{field}": given for field, given in method if isinstance(given, dict)
            }
            self.check_biomarkers_named(**by_name)
            discrete = [name for name in names if method.is_discrete(name)]
            faults = {
                "family": (
                    set(discrete) & {*self.transform, *self.divide_by},
                    "Counts and binary values take no transform and no divisor.",
                ),
                "random": (
                    method.random not in ("auto", method.random_effects(names)),
                    "Only the families normal and spline_link have random effects.",
                ),
                "variances": (
                    method.variances == "by_class" and discrete == names,
                    "Counts and binary values have no variances of their own.",
                ),
                "joint": (method.joint and not self.survival, "A joint model needs survival."),
            }
            for field, (is_wrong, message) in faults.items():
                if is_wrong:
                    raise InputError(message, field=f"methods.{at}.{field}")
        joint = [method.joint for method in self.methods]
        if self.survival and self.survival.entry and not any(joint):
            raise InputError("Only a joint model has an entry.", field="survival.entry")
        if self.survival and self.survival.landmark is not None and all(joint):
            raise InputError("A joint model has no landmark.", field="survival.landmark")
        if any(each.at == "last" for each in self.hazard_covariates()):
            raise InputError(NO_LAST_VALUE, field="survival.adjust_for")
