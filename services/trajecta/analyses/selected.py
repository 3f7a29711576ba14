"""What the results have in common that select one of several models of a cohort."""

from abc import abstractmethod
from typing import ClassVar, Self

import pandas as pd
from pydantic import Field

from trajecta.analysis import Result
from trajecta.arrays import Ints
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.saved import Origin, sketch
from trajecta.evidence.result import Finding
from trajecta.outcomes.survival.result import Survival
from trajecta.steps import Step

ERASED = "The data has been erased, so {} could not be worked out for this model."


class SelectionResult(Result):
    examine_step: ClassVar[str]  # it takes a model's id
    # Those that steps work out for one model.
    examined_tables: ClassVar[tuple[str, ...]] = ("survival", "landmark")

    evidence: Finding | None = Field(None, description="Whether the selected clusters are real.")
    described: str | None = Field(
        None, description="The model that `evidence` and `survival` are of, if not the selected."
    )
    survival: Survival | None = Field(None, description="Of the selected clusters.")
    data_warnings: list[str] | None = Field(None, description="Those that hold for every model.")

    @abstractmethod
    def model_id(self, wanted: str | None) -> str:
        """Raises NotFoundError unless that model was fitted. None is the one that is described."""

    @property
    def verdict(self) -> str | None:
        return self.evidence.verdict if self.evidence else None

    def model_names(self) -> dict[str, str]:
        """The best few."""
        return {row[0]: f"{row[1]}, k = {row[2]}" for row in self.overview().table.to_numpy()}

    def about(self, model: str | None) -> Self:
        if (wanted := self.model_id(model)) == self.model_id(None):
            return self
        return self._examined(wanted, Step(self.examine_step, "examining", 0.1, {"model": wanted}))

    def blank_for(self, model: str) -> Self:
        """A copy that describes another model, of which nothing has been worked out yet."""
        general = self.warnings if self.data_warnings is None else self.data_warnings
        changed = {
            "described": model,
            "evidence": None,
            "survival": None,
            "warnings": list(general),
        }
        changed["table_names"] = [n for n in self.table_names if n not in self.examined_tables]
        return self.model_copy(update=changed)

    def table(self, name: str, model: str | None = None) -> pd.DataFrame:
        if name in self.examined_tables and (other := self.about(model)) is not self:
            return other.table(name)
        return super().table(name, model)

    def origin(self, model: str, cohort: Cohort, labels: Ints) -> Origin:
        """For a saved model."""
        evidence = self.evidence
        return Origin(
            name=self.spec.name,
            file_names=self.file_names,
            clusters=sketch(cohort, labels),
            verdict=evidence.sentence if evidence and evidence.model == model else None,
        )
