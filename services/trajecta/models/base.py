"""What every clustering model can do."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from trajecta.arrays import Bools, Floats, Ints
from trajecta.compiled import kernel
from trajecta.control import Control, library_threads
from trajecta.distances import make_distance
from trajecta.distances.base import Distance
from trajecta.distances.euclidean import Euclidean
from trajecta.distances.space import Space
from trajecta.errors import FitError, InputError
from trajecta.models.admissibility import cluster_sizes
from trajecta.models.estimator import Estimator, SeriesLike, read_series
from trajecta.models.state import Dendrogram, NeuronMap, State
from trajecta.series import Series, pack

USUAL_SHARE = 0.99
NEAREST_REFERENCE = "of the nearest prototype or training patient"


class Unfitted(NamedTuple):
    """Why there is no model with k clusters."""

    k: int | None
    reason: str


class Cost(NamedTuple):
    """Roughly what one fit takes, besides the distances."""

    seconds: float
    bytes: float


class Placement(NamedTuple):
    labels: Ints
    margin: Floats  # from 0, a toss-up between two clusters, to 1
    unusual: Bools  # further from every cluster than 99% of its members are


@dataclass(eq=False, repr=False, kw_only=True)
class Model(Estimator):
    """A way of clustering and, once it is fitted, the clusters. They count from the largest down.

    A subclass needs `algorithm`, `title` and `_fit`, and a field `n_clusters` unless it finds that
    number itself. Each further field that is declared with a description is an option in specs.

    New items go to the cluster of the nearest reference. The references are the training items,
    unless `_fit` names others with `_refer_to`. A model with another rule overrides `place` and
    `_distances_to_own_cluster`, and lists what those read in `saved_attributes`.
    """

    algorithm: ClassVar[str]  # its name in specs
    title: ClassVar[str]  # as a methods paragraph says it
    rule: ClassVar[str] = NEAREST_REFERENCE  # a new patient is given the cluster ...
    needs: ClassVar[Literal["features", "distances"]] = "features"
    takes_float32: ClassVar[bool] = False  # whether `compact_distances` are enough for it
    most_features: ClassVar[float] = math.inf
    saved_attributes: ClassVar[tuple[str, ...]] = ()  # arrays with a row for each cluster

    threads: int | None = None

    # For Python users.

    def fit(self, X: SeriesLike, y: object = None) -> Self:
        """Cluster the series.

        Parameters
        ----------
        X : array of shape (n, length) or (n, length, channels), or a list of series
            With an elastic distance, such as DTW, the series of a list may differ in length.
        y : ignored
        """
        self.check_parameters()
        series, control = read_series(X), Control.with_threads(self.threads)
        space = Space(series, self.chosen_distance().for_series(series))
        self.check_distance(space.distance)
        self.fit_space(space, control)
        self.measure_usual_distances(space, self.labels_, control)
        return self

    def predict(self, X: SeriesLike) -> Ints:
        """The cluster of each new series, which does not depend on the other new ones."""
        return self.predict_space(self.space_of(X), Control.with_threads(self.threads))

    def space_of(self, X: SeriesLike) -> Space:
        """New series, checked against those that the model was fitted to."""
        check_is_fitted(self)
        series, known = read_series(X), self.references_.subset(np.arange(1)).items
        if not self.distance_.is_elastic:
            given, needed = series.as_vectors().shape[1], known.values.size
            if given != needed:
                name = type(self).__name__
                raise InputError(
                    f"X has {given} features, but {name} is expecting {needed} features as input."
                )
            series = self.references_.as_items(series.as_vectors())
        if series.channels != known.channels:
            raise InputError(f"The model needs series of {known.channels} channels.")
        return Space(series, self.distance_)

    @property
    def distance_(self) -> Distance:
        return self.references_.distance

    @property
    def n_features_in_(self) -> int:
        """The values in a series; where they differ in length, in the first reference."""
        return int(self.references_.subset(np.arange(1)).items.values.size)

    # What a job asks before it fits.

    @property
    def finds_k(self) -> bool:
        return not self.takes("n_clusters")

    def chosen_distance(self) -> Distance:
        return Euclidean()

    def check_distance(self, distance: Distance) -> None:
        """Raise InputError if the options do not go with this distance."""

    def matrices(self, distance: Distance) -> float:
        """How many condensed matrices it holds at once; 0 if it needs none."""
        return 0

    def cost(self, items: int, features: float, distance: Distance) -> Cost:
        if self.matrices(distance):
            return Cost(seconds=2.5e-9 * items**2, bytes=1000 * items)
        return Cost(seconds=1e-6 * items * features, bytes=32 * items * features)

    # Fitting.

    def fit_space(self, space: Space, control: Control) -> Self:
        """Raises FitError. Some of the clusters may be left without members."""
        ks = [] if self.finds_k else [self.n_clusters]
        possible, distinct = self._prepare(space, ks, control.between(0, 0.4))
        if possible != ks:
            raise FitError(_too_few(ks[0], distinct))
        shared = self._shared_work(space, ks, control.between(0.4, 0.7))
        return self._fit_and_number(space, shared, control.between(0.7, 1))

    def fit_each_k(self, space: Space, ks: list[int], control: Control) -> list[Self | Unfitted]:
        """A fitted copy for each k; with no ks, the one that finds its own. They share work."""
        try:
            possible, distinct = self._prepare(space, ks, control.silent())
            impossible = [Unfitted(k, _too_few(k, distinct)) for k in ks if k not in possible]
            if impossible and not possible:
                return list(impossible)
            shared = self._shared_work(space, possible, control.between(0, 0.5))
        except FitError as error:
            return [Unfitted(k, str(error)) for k in ks] or [Unfitted(None, str(error))]

        def fit_one(k: int | None, own: Control) -> Self | Unfitted:
            model = self.with_k(k)
            model.seed_ = self.seed_
            try:
                return model._fit_and_number(space, shared, own).with_all_clusters()
            except FitError as error:
                return Unfitted(k, str(error))

        wanted: list[int | None] = [*possible] or [None]
        rest = control.between(0.5, 1)
        if shared is not None or len(wanted) == 1:
            fitted = [fit_one(k, rest.piece(at, len(wanted))) for at, k in enumerate(wanted)]
        else:  # all the work is still to do, so each k gets a thread
            alone = Control(1, rest.silent().report)
            with library_threads(1):
                fitted = rest.map(lambda k: fit_one(k, alone), wanted)
        return [*fitted, *impossible]

    def fit_copy(self, space: Space, control: Control) -> Self | Unfitted:
        """With the number of clusters that it is set to."""
        model = dataclasses.replace(self)
        return model.fit_each_k(space, [] if self.finds_k else [self.n_clusters], control)[0]

    def with_k(self, k: int | None) -> Self:
        """An unfitted copy."""
        changes: dict[str, Any] = {} if k is None else {"n_clusters": k}
        return dataclasses.replace(self, **changes)

    def with_all_clusters(self) -> Self | Unfitted:
        if self.finds_k or self.n_clusters_ == self.n_clusters:
            return self
        reason = f"Only {self.n_clusters_} of {self.n_clusters} clusters got members."
        return Unfitted(self.n_clusters, reason)

    def _shared_work(self, space: Space, ks: list[int], control: Control) -> Any:
        """Whatever the fits for these values of k have in common. `_fit` gets it."""

    def _fit(self, space: Space, shared: Any, control: Control) -> Ints:
        """Return each item's label, in any order of the clusters; -1 is noise.

        Random numbers come from `seed_`. It may fill in `scores_`, `settings_` and `layout_`.
        """
        raise NotImplementedError

    def _refer_to(self, space: Space, references: Series, labels: Ints | None = None) -> None:
        """Place new items by these; by default there is one for each cluster, in order."""
        self.references_ = Space(references, space.distance)
        self.reference_labels_ = np.arange(len(references)) if labels is None else labels
        self.refers_to_members_ = False

    def _prepare(self, space: Space, ks: list[int], control: Control) -> tuple[list[int], int]:
        """Returns the values of k that the items allow, and how many of them are distinct."""
        self.seed_ = self.draw_seed()
        if self.needs == "features" and space.vectors()[0].shape[1] > self.most_features:
            raise FitError(
                f"{self.title.capitalize()} takes up to {self.most_features:,} features."
            )
        if self.matrices(space.distance):
            space.compact_distances(control)
        distinct = space.count_distinct(max(ks)) if ks else 0
        return [k for k in ks if k <= distinct], distinct

    def _fit_and_number(self, space: Space, shared: Any, control: Control) -> Self:
        self.scores_: dict[str, float] = {}  # of its own, such as BIC
        self.settings_: dict[str, float] = {}  # that it chose itself
        self.layout_: Dendrogram | NeuronMap | None = None
        self.references_, self.refers_to_members_ = space.without_matrix(), True
        labels = np.asarray(self._fit(space, shared, control), np.int64)
        if self.refers_to_members_:
            self.reference_labels_ = labels
        return self.take_labels(labels)

    def take_labels(self, labels: Ints) -> Self:
        """Make these the labels, with the clusters numbered anew from the largest down."""
        order = _by_size(labels, int(self.reference_labels_.max()) + 1)
        new_label = np.append(np.argsort(order), -1)  # noise, -1, stays so
        self.labels_: Ints = new_label[labels]
        self.sizes_ = cluster_sizes(self.labels_)
        self.n_clusters_ = len(self.sizes_)
        self.reference_labels_ = new_label[self.reference_labels_]
        if not self.refers_to_members_:
            in_order = np.argsort(self.reference_labels_, kind="stable")
            self.references_ = self.references_.subset(in_order)
            self.reference_labels_ = self.reference_labels_[in_order]
        for name in self.saved_attributes:
            setattr(self, name, getattr(self, name)[order])
        return self

    # Placing new items.

    def predict_space(self, space: Space, control: Control) -> Ints:
        distances, clusters = self._distances_to_clusters(space, control)
        return np.asarray(clusters[distances.argmin(axis=1)])

    def place(self, space: Space, control: Control, own: Ints | None = None) -> Placement:
        """`own` gives for each item a reference that does not count for it, or -1."""
        distances, clusters = self._distances_to_clusters(space, control, own)
        nearest, second = np.sort(np.column_stack([distances, np.full(len(space), np.inf)])).T[:2]
        is_far = distances[:, clusters >= 0] > self.usual_distances_
        return Placement(
            labels=clusters[distances.argmin(axis=1)],
            margin=1 - np.divide(nearest, second, out=np.ones(len(space)), where=second > 0),
            unusual=np.asarray(is_far.all(axis=1)),
        )

    def measure_usual_distances(self, space: Space, labels: Ints, control: Control) -> None:
        """From training items, the distance to each cluster that 99% of its members are within."""
        own = self._distances_to_own_cluster(space, labels, control)
        clusters = int(self.reference_labels_.max()) + 1
        sizes = np.bincount(labels + 1, minlength=clusters + 1)  # the first is of the noise
        # Sorted by cluster and then distance, each one's limit stands at a known place.
        places = np.cumsum(sizes)[:-1] + np.ceil(USUAL_SHARE * (sizes[1:] - 1)).astype(int)
        limits = own[np.lexsort((own, labels))].take(places, mode="clip")
        self.usual_distances_ = np.where(sizes[1:] > 0, limits, 0)  # a sample may lack a cluster

    def _distances_to_own_cluster(self, space: Space, labels: Ints, control: Control) -> Floats:
        if self.refers_to_members_:  # within a sample they are further apart, which errs safely
            return space.nearest_other(control)
        distances = space.distances_to(self.references_.items, control)
        is_own = labels[:, None] == self.reference_labels_
        return np.asarray(np.where(is_own, distances, np.inf).min(axis=1))

    def _distances_to_clusters(
        self, space: Space, control: Control, own: Ints | None = None
    ) -> tuple[Floats, Ints]:
        """Each item's distance to the nearest reference of each label, and those labels."""
        order = np.argsort(self.reference_labels_, kind="stable")
        clusters, starts = np.unique(self.reference_labels_[order], return_index=True)
        nearest, done = [], 0
        for block in space.blocks_to(self.references_.subset(order).items, control):
            if own is not None:
                block[own[done : done + len(block), None] == order] = np.inf
            nearest.append(np.minimum.reduceat(block, starts, axis=1))
            done += len(block)
        return np.concatenate(nearest), clusters

    # Saving.

    def state(self, *, with_members: bool = True) -> State:
        """What it has learned, as plain data. `trajecta.models.from_state` is the way back.

        Without `with_members`, references that are the training items are left out.
        """
        is_listed = with_members or not self.refers_to_members_
        return State(
            algorithm=self.algorithm,
            distance=self.distance_.name,
            distance_options=self.distance_.model_dump(),
            references=self.references_.items.to_lists() if is_listed else [],
            reference_labels=self.reference_labels_.tolist() if is_listed else [],
            usual_distances=getattr(self, "usual_distances_", np.zeros(0)).tolist(),
            learned={name: getattr(self, name).tolist() for name in self.saved_attributes},
        )

    def restore(self, state: State) -> Self:
        distance = make_distance(state.distance, state.distance_options)
        self.references_ = Space(pack(state.references), distance)
        self.reference_labels_ = np.array(state.reference_labels, np.int64)
        self.refers_to_members_ = False  # they are no longer those of any space at hand
        self.usual_distances_ = np.array(state.usual_distances)
        self.scores_, self.settings_, self.layout_ = {}, {}, None
        for name in self.saved_attributes:
            setattr(self, name, np.array(state.learned[name]))
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class DistanceModel(Model):
    """A model that works with any distance."""

    needs = "distances"

    distance: str = "dtw"
    radius: int | Literal["auto"] | None = "auto"
    distance_params: dict[str, Any] | None = None

    def chosen_distance(self) -> Distance:
        return make_distance(self.distance, {"radius": self.radius, **(self.distance_params or {})})

    def matrices(self, distance: Distance) -> float:
        return 1


def _too_few(k: int, distinct: int) -> str:
    return f"k = {k} exceeds the number of distinct series, which is {distinct}."


@kernel
def _by_size(labels: Ints, clusters: int) -> Ints:
    """The clusters from the largest down; of equal ones, the first to have a member."""
    n = len(labels)
    sizes, first_member = np.zeros(clusters, np.int64), np.full(clusters, n)
    for item, label in enumerate(labels):
        if label >= 0:
            sizes[label] += 1
            first_member[label] = min(first_member[label], item)
    return np.argsort(first_member - (n + 1) * sizes)
