"""The spec of `connectivity_fluctuations`."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from trajecta.analysis import Inputs, Workspace
from trajecta.connectivity.fluctuations.networks import (
    network_columns,
    network_in_images,
    offered_networks,
)
from trajecta.connectivity.options import (
    LEAST_GROUP,
    SECONDS_A_VOLUME,
    Network,
    ScansSpec,
    check_combat,
    require_sites,
)
from trajecta.errors import InputError, some
from trajecta.io.summary import Scans, Summary
from trajecta.schema import Options
from trajecta.steps import Step

Measure = Literal["phi2", "pearson", "static", "other"]
LEAST_WINDOWS = 3
# Seconds of one core: for a round of boosting, and for a sample of a region in a length of window.
BY_ROUND, BY_SAMPLE = 8e-5, 5e-8


def _by_name(networks: object) -> object:
    is_names = isinstance(networks, list) and all(isinstance(each, str) for each in networks)
    return {name: {} for name in networks} if isinstance(networks, list) and is_names else networks


Networks = Annotated[
    dict[str, Network],
    BeforeValidator(_by_name, json_schema_input_type=dict[str, Network] | list[str]),
]


class OtherFeatures(Options):
    """Features such as atrophy, which get the same classifier and a test against Φ²."""

    columns: list[str] = Field(min_length=1, description="Those that hold the features.")
    dataset: str | None = Field(
        None, description="With participant_id; by default the participants."
    )


class FluctuationsSpec(ScansSpec):
    """Tell groups apart by how much the dependence within networks fluctuates."""

    first_step: ClassVar[Step] = Step(
        "analyses.connectivity_fluctuations.steps:prepare", "measuring dependence", 0.1
    )

    analysis: Literal["connectivity_fluctuations"] = Field(description="The kind of job.")
    networks: Networks = Field(
        default=[],
        validate_default=True,
        max_length=20,
        description="By name, or separately each with its seed and regions.",
    )
    windows: list[Annotated[int, Field(ge=5, le=100)]] = Field(
        [5, 10, 15, 20, 25],
        min_length=1,
        max_length=20,
        description="The lengths to try, in samples.",
    )
    validation: Literal["folds", "half_split", "by_site", "cross_site"] = Field(
        "folds",
        description="by_site leaves a site out; cross_site trains on one and tests on each other.",
    )
    folds: int = Field(5, ge=2, le=100, description="How many, if validation is by folds.")
    trials: int = Field(
        20, ge=0, le=1000, description="Of Optuna's search; 0 keeps fixed settings."
    )
    combat: bool = Field(False, description="Take the sites' effects out of the features first.")
    compare_with: OtherFeatures | None = Field(
        None, description="Other features, to compare with the fluctuations."
    )

    @property
    def measures(self) -> list[Measure]:
        own: list[Measure] = ["phi2", "pearson", "static"]
        return [*own, "other"] if self.compare_with else own

    @property
    def splits_sites(self) -> bool:
        return self.validation in ("by_site", "cross_site")

    def datasets(self) -> list[str]:
        other = self.compare_with and self.compare_with.dataset
        return super().datasets() + ([other] if other else [])

    def completed_networks(self, summary: Summary) -> dict[str, Network]:
        """With the seeds and masks of images that go by a network's name."""
        if (scans := self.scans(summary)).regions:
            return self.networks
        return {name: network_in_images(name, each, scans) for name, each in self.networks.items()}

    def check(self, inputs: Inputs) -> None:
        scans = self.scans(summary := inputs.summary(self.required_dataset()))
        if not self.networks:
            offered = offered_networks(scans)
            among = f"Choose among {some(offered, 20)}, or give" if offered else "Give"
            raise InputError(f"{among} each network's seed and regions.", field="networks")
        for name, network in self.networks.items():
            (network_columns if scans.regions else network_in_images)(name, network, scans)
        has_runs = 0 < scans.people < summary.rows  # of which one may have been broken off
        samples = (scans.longest if has_runs else scans.shortest) - self.cleaning.drop_volumes
        if samples < LEAST_WINDOWS * max(self.windows):
            raise InputError(
                f"A scan's {samples} samples hold fewer than three windows.",
                field="windows",
            )
        if self.splits_sites:
            require_sites(scans, "validation")
        if self.combat:
            check_combat(scans, self.splits_sites, "combat")
        least = max(LEAST_GROUP, self.folds if self.validation == "folds" else 0)
        if self.outcome and sum(scans.groups.values()) < 2 * least:
            raise InputError(f"That needs {2 * least} people or more.", field="dataset")
        if len(scans.groups) > 1 and min(scans.groups.values()) < least:
            raise InputError(f"Each group needs {least} people or more.", field="dataset")
        if other := self.compare_with:
            table = inputs.summary(other.dataset) if other.dataset else summary
            for name in ["participant_id", *other.columns] if other.dataset else other.columns:
                table.column(name, "compare_with")
        advice = "Use fewer networks, lengths of window, folds or trials."
        inputs.require(self._seconds(scans), 24 * scans.samples * scans.regions, advice, "networks")

    def _seconds(self, scans: Scans) -> float:
        """Roughly. An image's networks are taken to have 2,000 voxels each."""
        networks, lengths = len(self.networks), len(set(self.windows))
        members = scans.regions or 2000 * networks
        by_sample = BY_SAMPLE * members * (2 + lengths) + SECONDS_A_VOLUME * (not scans.regions)
        splits = (
            len(scans.sites)
            if self.splits_sites
            else self.folds
            if self.validation == "folds"
            else 1
        )
        choices = (2 * lengths + 1) * math.comb(networks + 1, 2)
        rounds = 3 * (20 * choices + 200 * self.trials * len(self.measures))
        boosting = math.comb(len(scans.groups), 2) * splits * rounds * BY_ROUND
        return by_sample * scans.samples + boosting * (0.7 + sum(scans.groups.values()) / 1000)


SPEC = FluctuationsSpec
Work = Workspace[FluctuationsSpec]
