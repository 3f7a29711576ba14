"""The side of a model that gives new items a cluster, and the state that this takes."""

from typing import ClassVar, NamedTuple, Self

import numpy as np

from trajecta.arrays import Bools, Floats, Ints
from trajecta.control import Control
from trajecta.distances import make_distance
from trajecta.distances.base import Distance
from trajecta.distances.space import Space
from trajecta.errors import InputError
from trajecta.models.state import State
from trajecta.series import Series, pack

USUAL_SHARE = 0.99


class Placement(NamedTuple):
    labels: Ints
    margin: Floats  # from 0, a toss-up between two clusters, to 1
    unusual: Bools  # further from every cluster than 99% of its members are


class NearestReference:
    """New items go to the cluster of the nearest reference: a training item, or a centre.

    A model with another rule overrides `predict_space`, `place` and `_distances_to_own_cluster`,
    and lists what those read in `saved_attributes`.
    """

    algorithm: ClassVar[str]  # its name in specs
    rule: ClassVar[str] = "of the nearest prototype or training patient"  # as a report says it
    saved_attributes: ClassVar[tuple[str, ...]] = ()  # arrays with a row for each cluster

    references_: Space
    reference_labels_: Ints
    refers_to_members_: bool  # whether the references are the training items
    usual_distances_: Floats

    @property
    def distance_(self) -> Distance:
        return self.references_.distance

    @property
    def n_features_in_(self) -> int:
        """The values in a series; where they differ in length, in the first reference."""
        return int(self.references_.subset(np.arange(1)).items.values.size)

    def _refer_to(self, space: Space, references: Series, labels: Ints | None = None) -> None:
        """Place new items by these; by default there is one for each cluster, in order."""
        self.references_ = Space(references, space.distance)
        self.reference_labels_ = np.arange(len(references)) if labels is None else labels
        self.refers_to_members_ = False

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
        for name in self.saved_attributes:
            if name not in state.learned:
                raise InputError(f"The saved model lacks its {name.rstrip('_')}.")
            setattr(self, name, np.array(state.learned[name]))
        return self
