"""The spec of `connectivity_states`."""

from typing import ClassVar, Literal

from pydantic import Field

from trajecta.analyses.connectivity_states.capacity import estimate
from trajecta.analyses.connectivity_states.options import Classify, StatesOptions
from trajecta.analysis import Inputs, Workspace
from trajecta.connectivity.options import (
    LEAST_GROUP,
    SECONDS_A_VOLUME,
    check_combat,
    columns_of,
    image_in,
    require_sites,
)
from trajecta.errors import InputError
from trajecta.io.summary import Scans
from trajecta.steps import Step


class StatesSpec(StatesOptions):
    """Find connectivity states, and tell patients from controls by them without leakage."""

    first_step: ClassVar[Step] = Step(
        "analyses.connectivity_states.steps:prepare", "correlating windows", 0.1
    )

    analysis: Literal["connectivity_states"] = Field(description="The kind of job.")

    def check(self, inputs: Inputs) -> None:
        scans = self.scans(summary := inputs.summary(self.required_dataset()))
        if self.window_seconds and not scans.trs:
            raise InputError("The participants need a column tr.", field="window_seconds")
        if (self.regions is None) == (scans.regions == 0):
            raise InputError("Images need it, and time courses do not take it.", field="regions")
        if name := self.regions and (self.regions.atlas or self.regions.template):
            image_in(scans, name)
        regions = scans.regions and (len(set(columns_of(self.keep, scans))) or scans.regions)
        if 0 < regions < 3:
            raise InputError("States need three regions or more.", field="dataset")
        if options := self.validation(scans.groups):
            self.check_folds(options, scans)
            for name in options.covariates or []:
                summary.column(name, "classify.covariates")
            if "meta_states" in options.features and {m.frames for m in self.methods} == {
                "samples"
            }:
                raise InputError("hmm has no meta-states.", field="classify.features")
        self.check_size(scans, regions or (self.regions and self.regions.ica) or 3, inputs)

    def check_size(self, scans: Scans, regions: int, inputs: Inputs) -> None:
        """For an atlas or a template, the regions are known only once the job runs."""
        for method in self.methods:
            width = regions * (regions - 1) // 2 if method.frames == "windows" else regions
            if method.components == "all" and width > (most := method.model_class.most_features):
                message = f"{method.algorithm} takes up to {most:,} edges."
                raise InputError(f"{message} Give it a number of components.", field="methods")
        options = self.validation(scans.groups)
        folds = (
            0 if not options else len(scans.sites) if options.folds == "by_site" else options.folds
        )
        people = max(scans.samples // scans.longest, sum(scans.groups.values()))
        needs = estimate(self, scans.samples, people, regions, folds)
        passes = 0 if not self.regions else 3 if self.regions.ica else 1
        seconds = needs.seconds + passes * SECONDS_A_VOLUME * scans.samples
        advice = "Use a larger step, or fewer regions, methods or folds."
        inputs.require(seconds, needs.shared + needs.own, advice, "step")

    def check_folds(self, classify: Classify, scans: Scans) -> None:
        if classify.folds == "by_site":
            require_sites(scans, "classify.folds")
        if classify.combat:
            check_combat(scans, classify.folds == "by_site", "classify.combat")
        everyone = sum(scans.groups.values())
        controls = scans.groups.get(str(self.control_group(scans)), everyone // 2)
        least = max(LEAST_GROUP, 0 if classify.folds == "by_site" else classify.folds)
        if min(controls, everyone - controls) < least:
            who = (
                f"{2 * least} people" if self.outcome else f"{least} controls and {least} patients"
            )
            raise InputError(
                f"Prediction needs {who}. Use fewer folds, or skip it.", field="classify.folds"
            )


SPEC = StatesSpec
Work = Workspace[StatesSpec]
