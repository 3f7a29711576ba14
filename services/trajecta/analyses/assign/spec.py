"""The spec of `assign`."""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from trajecta.analyses.inline import InlineData
from trajecta.analysis import Inputs
from trajecta.clustering.capacity import (
    BYTES_A_VALUE,
    CELLS_A_SECOND,
    SECONDS_A_VALUE,
    most_patients,
    too_many,
)
from trajecta.clustering.saved import SavedModel
from trajecta.cohort.checks import check_descriptors, check_named_keys, check_table
from trajecta.cohort.options import (
    MAX_POINTS,
    Columns,
    Missing,
    PatientTable,
    Preparation,
    TimeOrigin,
    VisitTimes,
)
from trajecta.cohort.saved import SavedReading
from trajecta.cohort.survival.options import SurvivalOptions
from trajecta.distances import make_distance
from trajecta.errors import InputError, NotFoundError
from trajecta.io.summary import DateOrder
from trajecta.latent.capacity import check_capacity
from trajecta.latent.options import ClassOptions
from trajecta.latent.saved import SavedClasses
from trajecta.steps import Step

ANY_MODEL: TypeAdapter[SavedClasses | SavedModel] = TypeAdapter(SavedClasses | SavedModel)


class AssignSpec(InlineData):
    """Place new patients in an earlier job's clusters. Nothing is refitted."""

    first_step: ClassVar[Step] = Step("analyses.assign.steps:assign", "assigning", 1)

    analysis: Literal["assign"] = Field(description="The kind of job.")
    job: str = Field(description="A `trajectories` or `latent_classes` job that has succeeded.")
    model: str | None = Field(None, description="By default its selected model.")
    columns: Columns | None = Field(None, description="By default the earlier job's.")
    missing: Missing | dict[str, Missing] | None = Field(
        None, description="By default the earlier job's."
    )
    visit_times: VisitTimes | None = Field(None, description="By default the earlier job's.")
    date_order: DateOrder | None = Field(None, description="Never inherited: it is the file's.")
    time_origin: TimeOrigin = Field("auto", description="By default the model's.")
    min_visits: int | None = Field(
        None,
        ge=1,
        le=MAX_POINTS,
        description="By default one value; with carry_forward, the model's.",
    )
    recluster: bool = Field(False, description="Also cluster these patients afresh, and compare.")
    survival: SurvivalOptions | None = Field(None, description="To validate the clusters here.")
    patient_table: PatientTable | None = Field(
        None, description="For `survival`, or the covariates of latent classes."
    )
    times: list[float] | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="Of the expected courses, for latent classes. By default about ten.",
    )
    horizon: float | None = Field(
        None,
        gt=0,
        description="Of a joint model's risks: the time from the last visit, in the visits' unit.",
    )

    def datasets(self) -> list[str]:
        return super().datasets() + ([self.patient_table.dataset] if self.patient_table else [])

    def jobs(self) -> list[str]:
        return [self.job]

    def saved_model(self, inputs: Inputs) -> SavedModel | SavedClasses:
        try:
            saved = inputs.saved_model(self.job, self.model)
            return ANY_MODEL.validate_python(saved)
        except ValidationError:
            raise InputError("That is no model that this version can read.", field="job") from None
        except NotFoundError as error:
            raise InputError(str(error), field="job") from None

    def preparation(self, saved: SavedReading) -> Preparation:
        return saved.preparation.model_copy(
            update=self._own_options() | {"date_order": self.date_order}
        )

    def takes_any_value(self, saved: SavedModel | SavedClasses) -> bool:
        """A model of the cohort can stand for the rest of a course; a value carried on cannot."""
        if isinstance(saved, SavedClasses):
            return self.preparation(saved).min_visits == 1
        return self.min_visits is None and saved.preparation.fill == "model"

    def _own_options(self) -> dict[str, Any]:
        names = ("columns", "missing", "min_visits", "visit_times", "date_order")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def check(self, inputs: Inputs) -> None:
        saved, summary = self.saved_model(inputs), inputs.summary(self.required_dataset())
        channels = len(saved.preparation.biomarkers or [])
        if summary.kind != saved.kind:
            raise InputError(f"The model was fitted to a {saved.kind} dataset, and needs one.")
        if summary.kind == "series" and len(summary.columns) - 1 != channels:
            raise InputError(f"The model needs series of {channels} channels.", field="series")
        if summary.kind == "series" and self.time_origin != "auto":
            raise InputError("time_origin does not apply to series.", field="time_origin")
        preparation, own = self.preparation(saved), Preparation(**self._own_options())
        patient = check_table(own if summary.kind == "series" else preparation, summary)
        wanted = self.survival.descriptors() if self.survival else []
        if isinstance(saved, SavedClasses):
            wanted += [("job", each.column) for each in saved.covariates]
        if self.patient_table and not wanted:
            raise InputError(
                "Only survival, or a model's covariates, read it.", field="patient_table"
            )
        check_descriptors(wanted, preparation, self.patient_table, summary, inputs)
        if self.missing is not None:
            check_named_keys(preparation, self.patient_table, summary, inputs)
        patients = patient.distinct or summary.rows
        if isinstance(saved, SavedModel):
            self._check_for_clusters(saved, patients, summary.rows, inputs)
        else:
            self._check_for_classes(saved, patients, summary.rows, inputs)
        if self.horizon and not (isinstance(saved, SavedClasses) and saved.design.hazards):
            raise InputError("Only a joint model of latent classes gives risks.", field="horizon")

    def _check_for_clusters(
        self, saved: SavedModel, patients: int, visits: int, inputs: Inputs
    ) -> None:
        methods, memory = [saved.method], inputs.memory
        if self.times:
            raise InputError("Only latent classes give expected courses.", field="times")
        if self.recluster and saved.method.matrices and patients > most_patients(methods, memory):
            message = f"{too_many(patients, methods, memory)} Placing them needs no matrix."
            raise InputError(message, field="recluster")
        length, channels = np.shape(saved.references[0])
        cells = make_distance(saved.distance, saved.distance_options).cost(length, channels)
        pairs = patients * (
            len(saved.references) + self.recluster * bool(saved.method.matrices) * patients / 2
        )
        _require(
            pairs * cells / CELLS_A_SECOND, visits * len(saved.preparation.biomarkers or []), inputs
        )

    def _check_for_classes(
        self, saved: SavedClasses, patients: int, visits: int, inputs: Inputs
    ) -> None:
        biomarkers = saved.preparation.biomarkers or []
        _require(0, visits * len(biomarkers) * saved.n_clusters, inputs)
        if self.recluster:
            options = ClassOptions.model_construct(methods=[saved.method], biomarkers=biomarkers)
            check_capacity(options, 0, patients, visits, inputs)


def _require(seconds: float, values: int, inputs: Inputs) -> None:
    """`seconds` are those beyond reading and preparing the values."""
    advice = "Place the patients in several jobs."
    inputs.require(seconds + SECONDS_A_VALUE * values, BYTES_A_VALUE * values, advice, "dataset")


SPEC = AssignSpec
