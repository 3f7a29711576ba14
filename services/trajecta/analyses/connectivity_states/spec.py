"""The spec of `connectivity_states`."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from trajecta.analysis import Inputs, Step, Workspace
from trajecta.connectivity.options import LEAST_GROUP, Regions, WindowsSpec, image_in, require_sites
from trajecta.connectivity.states.methods import (
    DEFAULT_ALGORITHM,
    METHODS,
    AnyStateMethod,
    StateMethod,
)
from trajecta.errors import InputError
from trajecta.io.summary import Scans
from trajecta.schema import Options
from trajecta.statistics.classifier_names import ClassifierName

Feature = Literal["sequence", "statistics", "betas", "static"]


class Classify(Options):
    features: list[Feature] = Field(["betas", "static"], description="static always runs.")
    classifiers: list[ClassifierName] = Field(
        ["svm"], min_length=1, description="Each is tuned within the training folds."
    )
    folds: Annotated[int, Field(ge=2, le=100)] | Literal["by_site"] = Field(
        10, description="How many folds of people; by_site leaves one site out at a time."
    )
    covariates: list[str] | None = Field(
        None, description="For the baseline; by default those adjusted for."
    )


class StatesSpec(WindowsSpec):
    """Find connectivity states, and tell patients from controls by them without leakage."""

    first_step: ClassVar[Step] = Step(
        "analyses.connectivity_states.steps:prepare", "correlating windows", 0.1
    )

    analysis: Literal["connectivity_states"] = Field(description="The kind of job.")
    regions: Regions | None = Field(
        None, description="For images: where the time courses come from."
    )
    methods: list[AnyStateMethod] = Field(
        [METHODS[DEFAULT_ALGORITHM].model_validate({})],
        min_length=1,
        max_length=20,
        description="The ways of clustering the windows.",
    )
    adjust_for: list[str] | None = Field(
        None, max_length=100, description="For group tests; by default site, age, sex and motion."
    )
    classify: Classify | None = Field(
        Classify(), description="How to tell patients from controls; null skips that."
    )

    def check(self, inputs: Inputs) -> None:
        scans = self.scans(summary := inputs.summary(self.required_dataset()))
        if self.window_seconds and not scans.trs:
            raise InputError("The participants need a column tr.", field="window_seconds")
        if (self.regions is None) == (scans.regions == 0):
            raise InputError("Images need it, and time courses do not take it.", field="regions")
        if name := self.regions and (self.regions.atlas or self.regions.template):
            image_in(scans, name)
        if 0 < scans.regions < 3:
            raise InputError("States need three regions or more.", field="dataset")
        if self.classify:
            self.check_folds(self.classify, scans)
            for name in self.classify.covariates or []:
                summary.column(name, "classify.covariates")
        for name in self.adjust_for or []:
            summary.column(name, "adjust_for")
        self.check_size(scans.samples, scans.regions, inputs.memory)

    def check_size(self, samples: int, regions: int, memory: int) -> None:
        """For images, the regions are known only once the job runs."""
        windows, edges = samples / self.step, regions * (regions - 1) // 2
        for method in self.methods:
            model = method.model_class
            if method.components == "all" and edges > model.most_features:
                message = f"{method.algorithm} takes up to {model.most_features:,} edges."
                raise InputError(f"{message} Give it a number of components.", field="methods")
        normalised = {method.distance_class for method in self.methods if method.normalises}
        needed = 4 * windows * edges * (1 + len(normalised))
        needed += max(_bytes_to_fit(method, windows, edges) for method in self.methods)
        if needed > memory:
            raise InputError(
                f"About {windows:,.0f} windows of {edges:,} edges need {needed / 1e9:.1f} GB; "
                f"a job may use {memory / 1e9:.1f} GB. Use a larger step or fewer regions.",
                field="step",
            )

    def check_folds(self, classify: Classify, scans: Scans) -> None:
        controls = scans.groups[self.control_group(scans)]
        fewest = min(controls, sum(scans.groups.values()) - controls)
        if classify.folds == "by_site":
            require_sites(scans, "classify.folds")
        least = max(LEAST_GROUP, 0 if classify.folds == "by_site" else classify.folds)
        if fewest < least:
            raise InputError(
                f"That needs {least} controls and {least} patients.", field="classify.folds"
            )


def _bytes_to_fit(method: StateMethod, windows: float, edges: int) -> float:
    model, distance = method.model(), method.chosen_distance()
    features = edges if method.components == "all" else method.components
    # A matrix takes 2 n² bytes in float32, and a copy in float64 twice as many again.
    is_compact = model.takes_float32 and method.components == "all"
    matrices = (2 if is_compact else 6) * windows**2 * model.matrices(distance)
    return matrices + model.cost(int(windows), features, distance).bytes


SPEC = StatesSpec
Work = Workspace[StatesSpec]
