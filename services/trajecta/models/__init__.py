"""The clustering models. Jobs use these very classes, and they are scikit-learn estimators.

To add one, subclass `Model` in a module here, and list it in `MODELS`.

Examples
--------
>>> from trajecta.models import KMedoids
>>> series = [[1, 1, 1, 1], [1, 1, 2, 1], [1, 3, 5, 7], [1, 2, 5, 8]]
>>> model = KMedoids(n_clusters=2, distance="dtw", radius=1).fit(series)
>>> model.labels_, model.predict([[2, 4, 7]])
(array([0, 0, 1, 1]), array([1]))
"""

from trajecta.errors import InputError, some
from trajecta.models.base import Model
from trajecta.models.dbscan import DBSCAN
from trajecta.models.hierarchical import Hierarchical
from trajecta.models.kmeans import KMeans
from trajecta.models.kmedoids import KMedoids
from trajecta.models.latent_classes import LatentClasses
from trajecta.models.mixtures import BayesianGaussianMixture, GaussianMixture
from trajecta.models.som import SOM
from trajecta.models.spectral import Spectral
from trajecta.models.state import State

MODELS: dict[str, type[Model]] = {
    model.algorithm: model
    for model in (
        KMedoids,
        Hierarchical,
        DBSCAN,
        KMeans,
        Spectral,
        SOM,
        GaussianMixture,
        BayesianGaussianMixture,
    )
}


def from_state(state: State) -> Model:
    """A model that predicts as the one did whose `state()` this is.

    Examples
    --------
    >>> text = KMeans(2).fit([[0, 0], [0, 1], [5, 5]]).state().model_dump_json()
    >>> from_state(State.model_validate_json(text)).predict([[4, 4]])
    array([1])
    """
    kind, parameters = model_class(state), dict(state.options)
    if kind.takes("distance"):
        others = dict(state.distance_options)
        parameters |= {"distance": state.distance, "radius": others.pop("radius", "auto")}
        parameters["distance_params"] = others or None
    if unknown := [name for name in parameters if not kind.takes(name)]:
        raise InputError(f"The saved model has an option that is not known: {some(unknown)}.")
    return kind(**parameters).restore(state)


def model_class(state: State) -> type[Model]:
    """The one whose rule places new patients."""
    if state.algorithm is not None and state.algorithm not in MODELS:
        raise InputError("The model is of a kind that this version does not have.")
    return Model if state.algorithm is None else MODELS[state.algorithm]


__all__ = [
    "DBSCAN",
    "MODELS",
    "SOM",
    "BayesianGaussianMixture",
    "GaussianMixture",
    "Hierarchical",
    "KMeans",
    "KMedoids",
    "LatentClasses",
    "Model",
    "Spectral",
    "State",
    "from_state",
]
