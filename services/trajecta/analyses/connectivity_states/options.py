"""What a job of states can be asked to do."""

from typing import Annotated, Literal

from pydantic import Field

from trajecta.connectivity.options import Columns, Regions, WindowsSpec
from trajecta.connectivity.states.methods import DEFAULT_ALGORITHM, METHODS, AnyStateMethod
from trajecta.schema import Options
from trajecta.statistics.classifier_names import ClassifierName

Feature = Literal[
    "sequence", "statistics", "betas", "meta_states", "static", "tangent", "concatenated"
]
OF_STATES = {"sequence", "statistics", "betas", "meta_states"}


class Classify(Options):
    features: list[Feature] = Field(["betas", "static"], description="static always runs.")
    classifiers: list[ClassifierName] = Field(
        ["svm"],
        min_length=1,
        description="Each is tuned within the training folds. An outcome gets ridge regression.",
    )
    folds: Annotated[int, Field(ge=2, le=100)] | Literal["by_site"] = Field(
        10, description="How many folds of people; by_site leaves one site out at a time."
    )
    covariates: list[str] | None = Field(
        None, description="For the baseline; by default those adjusted for."
    )
    combat: bool = Field(False, description="Take the sites' effects out of the features first.")


class StatesOptions(WindowsSpec):
    regions: Regions | None = Field(
        None, description="For images: where the time courses come from."
    )
    keep: Columns | None = Field(
        None, description="The regions or components to use; by default all."
    )
    methods: list[AnyStateMethod] = Field(
        [METHODS[DEFAULT_ALGORITHM].model_validate({})],
        min_length=1,
        max_length=20,
        description="The ways of finding states.",
    )
    classify: Classify | None = Field(
        Classify(), description="How to predict groups or the outcome; null skips that."
    )

    @property
    def needs_windows(self) -> bool:
        is_feature = self.classify is not None and "concatenated" in self.classify.features
        return is_feature or any(method.frames == "windows" for method in self.methods)

    @property
    def classifies_states(self) -> bool:
        return self.classify is not None and not OF_STATES.isdisjoint(self.classify.features)

    def validation(self, groups: dict[str, int]) -> Classify | None:
        """None where there is nothing to predict."""
        return self.classify if self.outcome or len(groups) > 1 else None
