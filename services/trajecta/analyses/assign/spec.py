"""The spec of `assign`."""

from typing import ClassVar, Literal, Self

from pydantic import Field, ValidationError, model_validator

from trajecta.analyses.inline import InlineData
from trajecta.analysis import Inputs, Step
from trajecta.clustering.capacity import most_patients, too_many
from trajecta.clustering.saved import SavedModel
from trajecta.cohort.checks import check_descriptors, check_missing_keys, check_table
from trajecta.cohort.options import (
    MAX_POINTS,
    Columns,
    Missing,
    PatientTable,
    Preparation,
    TimeOrigin,
    VisitTimes,
)
from trajecta.errors import InputError, NotFoundError
from trajecta.io.summary import DateOrder
from trajecta.outcomes.survival.options import SurvivalOptions


class AssignSpec(InlineData):
    """Place new patients in an earlier job's clusters. Nothing is refitted."""

    first_step: ClassVar[Step] = Step("analyses.assign.steps:assign", "assigning", 1)

    analysis: Literal["assign"] = Field(description="The kind of job.")
    job: str = Field(description="A `trajectories` job that has succeeded.")
    model: str | None = Field(None, description="By default its selected model.")
    columns: Columns | None = Field(None, description="By default the earlier job's.")
    missing: Missing | dict[str, Missing] | None = Field(None, description="Likewise.")
    visit_times: VisitTimes | None = Field(None, description="Likewise.")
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
    patient_table: PatientTable | None = Field(None, description="For `survival`.")

    @model_validator(mode="after")
    def _table_is_used(self) -> Self:
        if self.patient_table and not self.survival:
            raise InputError("Only survival reads it.", field="patient_table")
        return self

    def datasets(self) -> list[str]:
        return super().datasets() + ([self.patient_table.dataset] if self.patient_table else [])

    def saved_model(self, inputs: Inputs) -> SavedModel:
        try:
            return SavedModel.model_validate(inputs.saved_model(self.job, self.model))
        except ValidationError:
            raise InputError("That is no model that this version can read.", field="job") from None
        except NotFoundError as error:
            raise InputError(str(error), field="job") from None

    def preparation(self, saved: SavedModel) -> Preparation:
        own: dict[str, object] = {
            "columns": self.columns,
            "missing": self.missing,
            "min_visits": self.min_visits,
            "visit_times": self.visit_times,
        }
        given = {name: value for name, value in own.items() if value is not None}
        return saved.preparation.model_copy(update=given | {"date_order": self.date_order})

    def check(self, inputs: Inputs) -> None:
        saved, summary = self.saved_model(inputs), inputs.summary(self.required_dataset())
        channels = len(saved.preparation.biomarkers or [])
        if summary.kind != saved.kind:
            raise InputError(f"The model was fitted to a {saved.kind} dataset, and needs one.")
        if summary.kind == "series" and len(summary.columns) - 1 != channels:
            raise InputError(f"The model needs series of {channels} channels.", field="series")
        if summary.kind == "series" and self.time_origin != "auto":
            raise InputError("time_origin does not apply to series.", field="time_origin")
        patient = check_table(preparation := self.preparation(saved), summary)
        wanted = self.survival.descriptors() if self.survival else []
        check_descriptors(wanted, preparation, self.patient_table, summary, inputs)
        if self.missing is not None:
            check_missing_keys(preparation, self.patient_table, summary, inputs)
        patients, methods = patient.distinct or summary.rows, [saved.method]
        if (
            self.recluster
            and saved.method.matrices
            and patients > most_patients(methods, inputs.memory)
        ):
            message = f"{too_many(patients, methods, inputs.memory)} Placing them needs no matrix."
            raise InputError(message, field="recluster")


SPEC = AssignSpec
