"""The methods that find states: the models that cluster patients, and two that need no window."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from trajecta.distances import DISTANCES
from trajecta.distances.base import Distance
from trajecta.models import DBSCAN, MODELS, GaussianMixture, Hierarchical, KMeans, Model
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

FrameKind = Literal["windows", "samples", "phases"]
FRAMES: dict[str, FrameKind] = {"hmm": "samples", "leida": "phases"}
MOST_STATES = 50
DEFAULT_ALGORITHM = "kmeans"

# Where windows call for other defaults than a model's own.
DEFAULTS: dict[str, dict[str, object]] = {
    "gmm": {"components": 20, "starts": 1},
    "bayesian_gmm": {"components": 20, "starts": 1},
    "dbscan": {"distance": "correlation"},
}

K = Annotated[int, Field(ge=2, le=MOST_STATES, description="The number of states.")]
Components = Annotated[
    Annotated[int, Field(ge=1, le=500)] | Literal["all"],
    Field(description="Take so many principal components, or all edges or regions."),
]
Starts = Annotated[int, Field(ge=1, le=100, description="Starts, of which the likeliest goes on.")]
# Among so many windows, DBSCAN's settings are not searched.
DENSITY: Fields = {
    "eps": (
        Annotated[float, Field(gt=0, description="The radius. Its default suits correlation.")],
        0.3,
    ),
    "min_samples": (
        Annotated[int, Field(ge=2, le=1000, description="The fewest in a dense neighbourhood.")],
        100,
    ),
}


class StateMethod(BaseMethod):
    components: int | Literal["all"]

    @property
    def frames(self) -> FrameKind:
        return FRAMES.get(self.algorithm, "windows")

    @property
    def distance_class(self) -> type[Distance]:
        return DISTANCES[getattr(self, "distance", "euclidean")]

    @property
    def normalises(self) -> bool:
        """Whether it clusters a normalised copy of the windows."""
        return self.components == "all" and self.distance_class.normalises

    @property
    def n_states(self) -> int | None:
        """None if the model finds it."""
        return self.k_of_each_model[0]


def _fields(model: type[Model]) -> Fields:
    fields: Fields = {"k": (K, 5)} if model.takes("n_clusters") else {}
    if model.needs == "distances":
        names = distances_for("vectors")
        fields["distance"] = choice(names, "Between two windows."), "euclidean"
        fields |= distance_fields(names)
    fields |= option_fields(model) | {"components": (Components, "all")}
    fields.pop("metric", None)  # here, `distance` says that
    for name, default in DEFAULTS.get(model.algorithm, {}).items():
        fields[name] = fields[name][0], default
    return fields | (DENSITY if model is DBSCAN else {})


def _variant(
    algorithm: str, title: str, model: type[Model], **own: tuple[object, object]
) -> type[StateMethod]:
    """A model under the field's own name for one use of it."""
    fields: Fields = {"k": (K, 5), "components": (Components, "all"), **own}
    return method_class(StateMethod, model, algorithm, False, fields, title)


METHODS = {
    name: method_class(StateMethod, model, name, name == DEFAULT_ALGORITHM, _fields(model))
    for name, model in MODELS.items()
} | {
    "ward": _variant(
        "ward", "Ward’s method", Hierarchical, linkage=(choice(["ward"], "Always Ward's."), "ward")
    ),
    "leida": _variant("leida", "LEiDA", KMeans, starts=option_fields(KMeans)["starts"]),
    # It is a mixture whose component follows a Markov chain.
    "hmm": _variant(
        "hmm",
        "a hidden Markov model",
        GaussianMixture,
        components=(Components, 20),
        starts=(Starts, 3),
    ),
}

if TYPE_CHECKING:
    AnyStateMethod = StateMethod
else:
    AnyStateMethod = tagged_union(METHODS, DEFAULT_ALGORITHM)
