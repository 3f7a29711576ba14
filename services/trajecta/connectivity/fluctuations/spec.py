"""The spec and the result of `connectivity_fluctuations`."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, Field

from trajecta.analysis import Inputs, Result, Step
from trajecta.connectivity.spec import LEAST_GROUP, ScansSpec, columns_of, image_in, require_sites
from trajecta.errors import InputError
from trajecta.schema import Options
from trajecta.tables.summary import Scans

Measure = Literal["phi2", "pearson", "static", "other"]
Regions = Annotated[list[int | str], Field(min_length=1)]
LEAST_WINDOWS = 3


class Network(Options):
    """For time courses, `seed` and `regions`: column positions from 0, or header names.

    For images, `coordinates` and `mask`. What is in the seed is left out of the rest.
    """

    seed: Regions | None = Field(None, description="Their mean is the seed's series.")
    regions: Regions | None = None
    coordinates: list[Annotated[list[float], Field(min_length=3, max_length=3)]] | None = Field(
        None, description="Of the seed's spheres, in mm."
    )
    radius: float = Field(6, ge=0, le=100, description="In mm.")
    mask: str | None = Field(None, description="An image in the zip.")

    def columns(self, scans: Scans) -> tuple[list[int], list[int]]:
        """The seed's, and the other regions'."""
        seed = columns_of(self.seed, scans)
        return seed, sorted(set(columns_of(self.regions, scans)) - set(seed))


class OtherFeatures(Options):
    """Features such as atrophy, which get the same classifier and a test against Φ²."""

    columns: list[str] = Field(min_length=1)
    dataset: str | None = Field(
        None, description="With participant_id; by default the participants."
    )


class FluctuationsSpec(ScansSpec):
    """Tell groups apart by how much the dependence within networks fluctuates."""

    first_step: ClassVar[Step] = Step(
        "connectivity.fluctuations.steps:prepare", "measuring dependence", 0.1
    )

    analysis: Literal["connectivity_fluctuations"] = "connectivity_fluctuations"
    networks: dict[str, Network] = Field(min_length=1, max_length=20)
    windows: list[Annotated[int, Field(ge=5, le=100)]] = Field(
        [5, 10, 15, 20, 25], min_length=1, max_length=20
    )
    validation: Literal["folds", "half_split", "by_site", "cross_site"] = Field(
        "folds",
        description="by_site leaves a site out; cross_site trains on one and tests on each other.",
    )
    folds: int = Field(5, ge=2, le=100)
    trials: int = Field(
        20, ge=0, le=1000, description="Of Optuna's search; 0 keeps fixed settings."
    )
    compare_with: OtherFeatures | None = None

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
            for name in (*["participant_id"] * bool(other.dataset), *other.columns):
                table.column(name, "compare_with")


class Ranked(BaseModel):
    networks: list[str]
    window: int | None
    auc: float = Field(description="Within the training data, averaged over the splits.")
    chosen: int = Field(description="In how many splits it was the best.")


class Performance(BaseModel):
    auc: float
    auc_interval: tuple[float, float]
    accuracy: float
    sensitivity: float
    specificity: float
    confusion: list[list[int]] = Field(description="Rows are the true groups, in their order.")


class Held(Performance):
    name: str


class Contrast(Performance):
    groups: list[str] = Field(description="The second is the positive one.")
    measure: Measure
    ranking: list[Ranked]
    splits: list[Held]
    auc_within_sites: float | None = Field(None, description="Of pairs from one site.")
    auc_within_sites_interval: tuple[float, float] | None = None
    is_site: bool = Field(False, description="The groups cannot be told apart from their sites.")


class RocTest(BaseModel):
    """Venkatraman's test of whether two ROC curves differ anywhere."""

    groups: list[str]
    first: str
    second: str
    paired: bool
    p_value: float


class FluctuationsResult(Result):
    analysis: Literal["connectivity_fluctuations"] = "connectivity_fluctuations"
    people: int
    contrasts: list[Contrast]
    roc_tests: list[RocTest]
    spec: FluctuationsSpec
