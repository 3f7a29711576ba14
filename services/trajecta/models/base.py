"""What every clustering model can do."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from trajecta.arrays import Ints
from trajecta.control import Control, library_threads
from trajecta.distances import make_distance
from trajecta.distances.base import Distance
from trajecta.distances.euclidean import Euclidean
from trajecta.distances.space import Space
from trajecta.errors import FitError, InputError
from trajecta.models.admissibility import cluster_sizes
from trajecta.models.estimator import Estimator, SeriesLike, read_series
from trajecta.models.placing import NearestReference
from trajecta.models.state import Dendrogram, NeuronMap, State
from trajecta.series import Series, Times, pack, pack_times


class Unfitted(NamedTuple):
    """Why there is no model with k clusters."""

    k: int | None
    reason: str


class Cost(NamedTuple):
    """Roughly what one fit takes, besides the distances."""

    seconds: float
    bytes: float


@dataclass(eq=False, repr=False, kw_only=True)
class Model(NearestReference, Estimator):
    """A way of clustering and, once it is fitted, the clusters. They count from the largest down.

    A subclass needs `algorithm`, `title` and `_fit`, and a field `n_clusters` unless it finds that
    number itself. Each further field that is declared with a description is an option in specs.

    New items go to the cluster of the nearest training item, unless `_fit` names other references
    with `_refer_to`, or the model has a rule of its own; see `NearestReference`.
    """

    algorithm: ClassVar[str]  # its name in specs
    title: ClassVar[str]  # as a methods paragraph says it
    needs: ClassVar[Literal["features", "distances"]] = "features"
    takes_float32: ClassVar[bool] = False  # whether `compact_distances` are enough for it
    most_features: ClassVar[float] = math.inf

    threads: int | None = None

    # For Python users.

    def fit(self, X: SeriesLike, y: object = None, times: Times = None) -> Self:
        """Cluster the series.

        Parameters
        ----------
        X : array of shape (n, length) or (n, length, channels), or a list of series
            With an elastic distance, such as DTW, the series of a list may differ in length.
        y : ignored
        times : optional
            For TWE, the time of each point: one list for all series, or a list for each.
        """
        model = dataclasses.replace(self, **self.options())  # a copy, so a failure changes nothing
        series, control = read_series(X), Control.with_threads(self.threads)
        distance = model.chosen_distance().for_series(series)
        space = Space(distance.items(series, pack_times(times, series)), distance)
        model.check_distance(space.distance)
        model.fit_space(space, control)._drop_empty_clusters()
        model.measure_usual_distances(space, model.labels_, control)
        self.__dict__.update({k: v for k, v in model.__dict__.items() if k.endswith("_")})
        return self

    def predict(self, X: SeriesLike, times: Times = None) -> Ints:
        """The cluster of each new series, which does not depend on the other new ones."""
        return self.predict_space(self.space_of(X, times), Control.with_threads(self.threads))

    def space_of(self, X: SeriesLike, times: Times = None) -> Space:
        """New series, checked against those that the model was fitted to."""
        check_is_fitted(self)
        series, known = read_series(X), self.references_.first_item()
        if not self.distance_.is_elastic:
            given, needed = series.as_vectors().shape[1], known.values.size
            if given != needed:
                name = type(self).__name__
                raise InputError(
                    f"X has {given} features, but {name} is expecting {needed} features as input."
                )
            if len(known.values) == 1:  # features, which have no axis of time
                series = Series.from_vectors(series.as_vectors())
        if series.channels != (channels := known.channels - self.distance_.is_timed):
            raise InputError(f"The model needs series of shape (length, {channels}).")
        return Space(self.distance_.items(series, pack_times(times, series)), self.distance_)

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

    def pairs(self, items: int, distance: Distance) -> float:
        """How many distances a fit measures."""
        return items**2 / 2 if self.matrices(distance) else 0

    def uses_matrix_of(self, space: Space) -> bool:
        """Whether a fit to these very items reads all their distances."""
        return bool(self.matrices(space.distance))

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
        return self.fit_each_k(space, [] if self.finds_k else [self.n_clusters], control)[0]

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

    def _prepare(self, space: Space, ks: list[int], control: Control) -> tuple[list[int], int]:
        """Returns the values of k that the items allow, and how many of them are distinct."""
        self.seed_ = self.draw_seed()
        if self.needs == "features" and space.vectors()[0].shape[1] > self.most_features:
            raise FitError(f"{self.algorithm} takes up to {self.most_features:,} features.")
        if self.uses_matrix_of(space):
            space.compact_distances(control)
        distinct = space.count_distinct(max(ks), control) if ks else 0
        return [k for k in ks if k <= distinct], distinct

    def _fit_and_number(self, space: Space, shared: Any, control: Control) -> Self:
        self._forget_details()
        self.references_, self.refers_to_members_ = space.without_matrix(), True
        labels = np.asarray(self._fit(space, shared, control), np.int64)
        if self.refers_to_members_:
            self.reference_labels_ = labels
        return self.take_labels(labels)

    def _drop_empty_clusters(self) -> None:
        """Then no new series is given one. The references become a copy of the caller's array."""
        kept = np.flatnonzero(self.reference_labels_ < self.n_clusters_)
        self.references_ = self.references_.subset(kept)
        self.reference_labels_ = self.reference_labels_[kept]
        for name in self.saved_attributes:
            setattr(self, name, getattr(self, name)[: self.n_clusters_])

    def _forget_details(self) -> None:
        self.scores_: dict[str, float] = {}  # of its own, such as BIC
        self.settings_: dict[str, float] = {}  # that it chose itself
        self.layout_: Dendrogram | NeuronMap | None = None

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

    # Saving.

    def state(self, *, with_members: bool = True) -> State:
        """What it has learned, as plain data. `trajecta.models.from_state` is the way back.

        Without `with_members`, references that are the training items are left out.
        """
        check_is_fitted(self)
        is_listed = with_members or not self.refers_to_members_
        return State(
            algorithm=self.algorithm,
            options=self.options(),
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
        self.n_clusters_ = int(self.reference_labels_.max()) + 1
        self._forget_details()
        for name in self.saved_attributes:
            if name not in state.learned:
                raise InputError(f"The saved model lacks its {name.rstrip('_')}.")
            setattr(self, name, np.array(state.learned[name]))
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class DistanceModel(Model):
    """A model that works with any distance."""

    needs = "distances"
    rule = "of the nearest patient that the model was fitted to"

    distance: str = "dtw"
    radius: int | Literal["auto"] | None = "auto"
    distance_params: dict[str, Any] | None = None

    def chosen_distance(self) -> Distance:
        return make_distance(self.distance, {"radius": self.radius, **(self.distance_params or {})})

    def matrices(self, distance: Distance) -> float:
        return 1


def _too_few(k: int, distinct: int) -> str:
    return f"k = {k} exceeds the number of distinct series, which is {distinct} by this distance."


def _by_size(labels: Ints, clusters: int) -> Ints:
    """The clusters from the largest down; of equal ones, the first to have a member."""
    first_member = np.full(clusters + 1, len(labels))  # the last is noise's
    np.minimum.at(first_member, labels, np.arange(len(labels)))
    sizes = np.bincount(labels + 1, minlength=clusters + 1)[1:]
    return np.lexsort((first_member[:-1], -sizes))
