"""The side of a model that gives new items a cluster."""

from typing import ClassVar, NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats, Ints
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.distances.space import Space
from trajecta.models.kernels import lloyd
from trajecta.series import Series

USUAL_SHARE = 0.99


class Placement(NamedTuple):
    labels: Ints
    margin: Floats  # from 0, a toss-up between two clusters, to 1
    unusual: Bools  # further from every cluster than 99% of its members are


class NearestReference:
    """New items go to the cluster of the nearest reference: a training item, or a centre.

    A model with another rule overrides `distances_to_clusters`, and lists the arrays that this
    reads in `saved_attributes`. Labels, margins and `unusual` then follow from it. Where no such
    distance gives the rule, as in a mixture, it overrides `predict_space` and `place` as well.
    """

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
        first = self.references_.first_item()
        return int(first.values.size) - len(first.values) * self.distance_.is_timed

    def _refer_to(self, space: Space, references: Series, labels: Ints | None = None) -> None:
        """Place new items by these; by default there is one for each cluster, in order."""
        self.references_ = Space(references, space.distance)
        self.reference_labels_ = np.arange(len(references)) if labels is None else labels
        self.refers_to_members_ = False

    @property
    def has_own_rule(self) -> bool:
        """If not, the nearest reference decides, and may be found in any quicker way."""
        hooks = ("predict_space", "distances_to_clusters")
        return any(getattr(type(self), at) is not getattr(NearestReference, at) for at in hooks)

    def predict_space(self, space: Space, control: Control) -> Ints:
        is_plain = not (self.has_own_rule or self.refers_to_members_)
        if is_plain and space.distance.name in lloyd.METRICS:  # without a copy of the items
            centres = self.references_.vectors()[0]
            nearest = lloyd.nearest(*space.vectors(), centres, space.distance.name)
            return self.reference_labels_[nearest]
        distances, clusters = self.distances_to_clusters(space, control)
        return np.asarray(clusters[distances.argmin(axis=1)])

    def place(self, space: Space, control: Control, own: Ints | None = None) -> Placement:
        """`own` gives for each item a reference that does not count for it, or -1."""
        distances, clusters = self.distances_to_clusters(space, control, own)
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
        # A sample may lack a cluster, and a lone member has no other to be near to.
        self.usual_distances_ = np.where((sizes[1:] > 0) & np.isfinite(limits), limits, 0)

    def _distances_to_own_cluster(self, space: Space, labels: Ints, control: Control) -> Floats:
        if self.has_own_rule:
            itself = np.arange(len(space)) if len(space) == len(self.references_) else None
            distances, clusters = self.distances_to_clusters(
                space, control, itself if self.refers_to_members_ else None
            )
            return np.asarray(distances[np.arange(len(space)), np.searchsorted(clusters, labels)])
        if self.refers_to_members_:  # within a sample they are further apart, which errs safely
            return space.nearest_other(control)
        distances, clusters = self.distances_to_clusters(space, control)
        return np.asarray(np.where(labels[:, None] == clusters, distances, np.inf).min(axis=1))

    def distances_to_clusters(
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
