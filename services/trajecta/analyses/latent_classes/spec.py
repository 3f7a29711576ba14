"""The spec of the `latent_classes` analysis."""

from typing import ClassVar, Literal

from pydantic import Field

from trajecta.analyses.inline import InlineVisits
from trajecta.analysis import Inputs, Workspace
from trajecta.cohort.checks import check_descriptors, check_named_keys, check_table
from trajecta.cohort.options import Covariates, as_covariates
from trajecta.errors import InputError
from trajecta.latent.capacity import check_capacity
from trajecta.latent.options import ClassOptions
from trajecta.models.admissibility import Admissibility
from trajecta.steps import Step


class LatentClassesSpec(ClassOptions, InlineVisits):
    """Fit latent-class models to patients' visits, each at its own time."""

    first_step: ClassVar[Step] = Step("analyses.latent_classes.steps:prepare", "preparing", 0.05)

    analysis: Literal["latent_classes"] = Field(description="The kind of job.")
    covariates: Covariates = Field(
        [], description="Columns to compare the classes by. They never change them."
    )
    admissibility: Admissibility = Field(
        Admissibility(), description="Which models may be selected. No patient is noise here."
    )
    evidence: bool = Field(True, description="Test whether the selected classes are real.")
    bootstrap: int = Field(
        0,
        ge=0,
        le=9999,
        description="Draws for the test of each k against one fewer, in the selected method.",
    )

    def variables(self) -> list[str]:
        return super().variables() + [name for _, name in self.descriptors()]

    def descriptors(self) -> list[tuple[str, str]]:
        """The fields that name a variable other than a biomarker, each with that name."""
        named = [("covariates", each.column) for each in as_covariates(self.covariates)]
        named += self.survival.descriptors() if self.survival else []
        return named + [("methods", each.column) for each in self.model_covariates()]

    def datasets(self) -> list[str]:
        return super().datasets() + ([self.patient_table.dataset] if self.patient_table else [])

    def check(self, inputs: Inputs) -> None:
        summary = inputs.summary(self.required_dataset())
        patient = check_table(self, summary)
        self.check_methods()
        check_named_keys(self, self.patient_table, summary, inputs)
        for name in (each.column for each in self.model_covariates()):
            if "*" in name and not summary.find(name):
                message = f"{name!r} is no covariate. The only interaction is as in 'male*time'."
                raise InputError(message, field="methods")
        check_descriptors(self.descriptors(), self, self.patient_table, summary, inputs)
        if self.bootstrap and not any(k - 1 in m.ks for m in self.methods for k in m.ks):
            message = "It tests k against one fewer, so a method must list both."
            raise InputError(message, field="bootstrap")
        check_capacity(self, self.bootstrap, patient.distinct or summary.rows, summary.rows, inputs)


SPEC = LatentClassesSpec
Work = Workspace[LatentClassesSpec]
