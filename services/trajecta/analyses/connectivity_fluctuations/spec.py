"""The spec of `connectivity_fluctuations`."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from trajecta.analysis import Inputs, Step
from trajecta.connectivity.options import (
    LEAST_GROUP,
    Network,
    ScansSpec,
    image_in,
    require_sites,
)
from trajecta.errors import InputError
from trajecta.schema import Options

Measure = Literal["phi2", "pearson", "static", "other"]
LEAST_WINDOWS = 3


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
    networks: dict[str, Network] = Field(
        min_length=1, max_length=20, description="Each by its name."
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

    def check(self, inputs: Inputs) -> None:
        scans = self.scans(summary := inputs.summary(self.required_dataset()))
        for name, network in self.networks.items():
            if scans.regions:
                if not all(network.columns(scans)):
                    raise InputError(
                        f"{name!r} needs a seed, and regions besides it.", field="networks"
                    )
            elif network.coordinates and network.mask:
                image_in(scans, network.mask)
            else:
                raise InputError(
                    f"For images, {name!r} needs coordinates and a mask.", field="networks"
                )
        samples = scans.shortest - self.cleaning.drop_volumes
        if samples < LEAST_WINDOWS * max(self.windows):
            raise InputError(
                f"The shortest scan's {samples} samples hold fewer than three windows.",
                field="windows",
            )
        if self.splits_sites:
            require_sites(scans, "validation")
        least = max(LEAST_GROUP, self.folds if self.validation == "folds" else 0)
        if min(scans.groups.values()) < least:
            raise InputError(f"Each group needs {least} people or more.", field="dataset")
        if other := self.compare_with:
            table = inputs.summary(other.dataset) if other.dataset else summary
            for name in ["participant_id", *other.columns] if other.dataset else other.columns:
                table.column(name, "compare_with")


SPEC = FluctuationsSpec
