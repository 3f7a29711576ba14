"""The methods that cluster patients: each model, on each representation that it can take."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, model_validator

from trajecta.clustering.representations import FEATURES, View, distance_class
from trajecta.distances.base import Distance
from trajecta.errors import InputError, suggest
from trajecta.models import MODELS
from trajecta.models.admissibility import Admissibility
from trajecta.models.base import Model
from trajecta.models.centres import CentreModel
from trajecta.models.methods import (
    BaseMethod,
    Fields,
    choice,
    distance_fields,
    distances_for,
    method_class,
    option_fields,
    tagged_union,
)
from trajecta.schema import Options

DEFAULT_ALGORITHM, DEFAULT_REPRESENTATION = "kmedoids", "dtw"

K = Annotated[int, Field(ge=2, le=100)]
Ks = Annotated[
    K | Annotated[list[K], Field(min_length=1, max_length=99)],
    Field(description="The number of clusters, or several to try."),
]


class Method(BaseMethod):
    representation: str

    @property
    def distance_class(self) -> type[Distance]:
        return distance_class(self.representation)

    @property
    def needs_equal_lengths(self) -> bool:
        if self.representation in FEATURES:
            return self.representation == "visits"
        return not self.distance_class.is_elastic

    @property
    def matrices(self) -> float:
        return self.model().matrices(self.chosen_distance())

    @property
    def has_centres(self) -> bool:
        return issubclass(self.model_class, CentreModel)

    def view(self, typical_length: float) -> View:
        return View(self.representation, self.chosen_distance().for_length(typical_length))

    @model_validator(mode="before")
    @classmethod
    def _representation_suits_the_model(cls, given: Any) -> Any:
        name = str(given.get("representation", DEFAULT_REPRESENTATION))
        if name not in (known := [*distances_for("series"), *FEATURES]):
            message = f"Unknown representation. {suggest(name, known)}"
            raise InputError(message, field="representation")
        if cls.model_class.needs == "features" and name not in FEATURES:
            message = f"{cls.model_class.algorithm} needs features, not {name}."
            raise InputError(f"{message} Choose {' or '.join(FEATURES)}.", field="representation")
        return given


def _member(model: type[Model]) -> type[Method]:
    distances = distances_for("series") if model.needs == "distances" else []
    representation = choice(
        [*distances, *FEATURES], "How patients are compared: by a distance, or by these features."
    )
    fields: Fields = {
        "representation": (representation, DEFAULT_REPRESENTATION if distances else ...)
    }
    fields |= distance_fields(distances)
    if model.takes("n_clusters"):
        fields["k"] = Ks, [2, 3, 4, 5, 6]
    is_default = model.algorithm == DEFAULT_ALGORITHM
    return method_class(Method, model, model.algorithm, is_default, fields | option_fields(model))


METHODS = {name: _member(model) for name, model in MODELS.items()}

if TYPE_CHECKING:
    AnyMethod = Method
else:
    AnyMethod = tagged_union(METHODS, DEFAULT_ALGORITHM)


class SearchOptions(Options):
    """The fields of a spec that say which models to fit to a cohort."""

    methods: list[AnyMethod] = Field(
        [METHODS[DEFAULT_ALGORITHM].model_validate({})],
        min_length=1,
        max_length=200,
        description="The ways of clustering to try, each with its values of k.",
    )
    admissibility: Admissibility = Field(
        Admissibility(), description="Which models may be selected."
    )
    keep_distances: bool = Field(False, description="Keep the matrix of distances, to download.")
    sample_size: int | None = Field(
        None, ge=100, description="Cluster samples of this size, even if a full matrix would fit."
    )

    def models_per_set(self) -> int:
        return sum(len(method.k_of_each_model) for method in self.methods)

    def is_for_samples(self, method: Method) -> bool:
        """Whether it works on samples where the cohort is too large, or else on everyone."""
        return method.has_centres and bool(method.matrices or self.sample_size)
