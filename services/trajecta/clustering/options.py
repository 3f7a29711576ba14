"""The algorithms that exist and the options that each takes. Imports nothing numeric."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from trajecta.errors import InputError, suggest
from trajecta.schema import Options

DEFAULT_K = [2, 3, 4, 5, 6]


@dataclass(frozen=True)
class Algorithm:
    title: str  # as a methods paragraph names it
    options: dict[str, Any]  # those that it takes, with their defaults
    works_on_dtw: bool = True
    matrix_copies: float = 1  # how many condensed matrices it may hold at once
    # If it minimises the distances to a prototype for each cluster: their power. Then it can work
    # on samples, since prototypes place everyone else and the cost tells the best sample.
    cost_power: int | None = None


ALGORITHMS = {
    "kmedoids": Algorithm("k-medoids", {"k": DEFAULT_K, "starts": 10}, cost_power=1),
    "hierarchical": Algorithm(
        "hierarchical clustering",
        {"k": DEFAULT_K, "linkage": "average", "metric": None, "threshold": None},
        matrix_copies=1.6,
    ),
    "dbscan": Algorithm("DBSCAN", {"eps": None, "min_samples": None}),
    "kmeans": Algorithm("k-means", {"k": DEFAULT_K, "starts": 10}, cost_power=2),
    "som": Algorithm("a self-organising map", {"k": DEFAULT_K}, works_on_dtw=False),
    "gmm": Algorithm("a Gaussian mixture", {"k": DEFAULT_K, "starts": 3}, works_on_dtw=False),
}


def _known_algorithm(name: str) -> str:
    if name not in ALGORITHMS:
        raise InputError(f"Unknown algorithm. {suggest(name, ALGORITHMS)}")
    return name


K = Annotated[int, Field(ge=2, le=100)]
Linkage = Literal["single", "complete", "average", "median", "centroid", "ward"]
NEED_EUCLIDEAN = ("centroid", "ward")


class Clusterer(Options):
    """An algorithm and its options. An option that the algorithm does not take is refused."""

    algorithm: Annotated[str, AfterValidator(_known_algorithm)] = Field(
        "kmedoids", json_schema_extra={"enum": list(ALGORITHMS)}
    )
    k: K | Annotated[list[K], Field(min_length=1, max_length=99)] | None = Field(
        None, description="The number of clusters, or several to try. By default 2 to 6."
    )
    starts: int | None = Field(None, ge=1, le=100, description="Random starts; the best is kept.")
    linkage: Linkage | None = None
    metric: Literal["euclidean", "manhattan"] | None = Field(None, description="On features.")
    threshold: float | None = Field(None, ge=0, description="Cut the tree here instead of at k.")
    eps: float | None = Field(None, gt=0, description="DBSCAN's radius; searched if not given.")
    min_samples: int | None = Field(None, ge=2, le=1000, description="Searched if not given.")

    @model_validator(mode="after")
    def _fill_defaults(self) -> Self:
        if self.threshold is not None and self.k is not None:
            raise InputError("Give either k or threshold.", field="threshold")
        self.fill_options(Clusterer, self.algorithm, ALGORITHMS[self.algorithm].options)
        if self.threshold is not None:
            self.k = None
        if self.linkage in NEED_EUCLIDEAN and self.metric == "manhattan":
            raise InputError(f"{self.linkage} needs Euclidean distances.", field="linkage")
        return self

    @property
    def ks(self) -> list[int]:
        return [self.k] if isinstance(self.k, int) else sorted(set(self.k or []))


class Admissibility(Options):
    """Which clusterings may be selected. A split that peels off a few outliers scores well."""

    max_noise: float = Field(0.2, ge=0, le=1, description="The largest share of noise.")
    min_cluster: float = Field(
        0.05, ge=0, le=0.5, description="The smallest share in a cluster; at most 1 / 2k."
    )

    def smallest_allowed(self, k: int, total: int) -> float:
        return min(self.min_cluster, 0.5 / k) * total

    def allows(self, sizes: list[int], total: int) -> bool:
        return (
            len(sizes) >= 2
            and total - sum(sizes) <= self.max_noise * total + 1e-9
            and min(sizes) >= self.smallest_allowed(len(sizes), total) - 1e-9
        )
