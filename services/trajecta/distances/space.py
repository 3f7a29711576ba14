"""Items with a distance between them: what a model is fitted to."""

import copy
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from trajecta.arrays import Floats, Ints, Singles
from trajecta.compiled import kernel
from trajecta.control import Control
from trajecta.distances.base import BLOCK, Distance
from trajecta.distances.condensed import among, distance, nearest_items
from trajecta.series import Series


class Space:
    """The matrix is made when it is first asked for, and all models of the space share it.

    Where the items are many, `exemplars` may name some that a fit can start from.
    """

    def __init__(self, items: Series, distance: Distance, condensed: Floats | None = None) -> None:
        self.items = items
        self.distance = distance
        self.exemplars: Ints | None = None
        self._condensed: Any = condensed
        self._shared: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.items)

    @property
    def has_matrix(self) -> bool:
        return self._condensed is not None

    def distances(self, control: Control) -> Floats:
        """The condensed matrix."""
        if self._condensed is None:
            self._condensed = self.distance.pairwise(self.items, control)
        return np.asarray(self._condensed)

    def compact_distances(self, control: Control) -> Floats | Singles:
        """The condensed matrix in the items' own precision, for kernels that take either."""
        return self.distances(control)

    def vectors(self) -> tuple[Floats | Singles, Ints]:
        """A matrix, normalised for the distance, and its rows that are the items."""
        return self.distance.normalise(self.items.as_vectors()), np.arange(len(self))

    def first_item(self) -> Series:
        """It shows the items' shape without a copy of them all."""
        return self.subset(np.arange(1)).items

    def as_items(self, vectors: Floats | Singles) -> Series:
        """Vectors, such as centres, with the steps and channels of the items."""
        channels = self.first_item().channels
        return Series.from_stack(np.reshape(vectors, (len(vectors), -1, channels)).astype(float))

    def subset(self, chosen: Ints) -> Space:
        """Some of the items, without a matrix."""
        return Space(self.items.take(chosen), self.distance)

    def take(self, chosen: Ints) -> Space:
        """Some of the items, with their part of the matrix if that has been made."""
        part = self.subset(chosen)
        if self._condensed is not None:
            part._condensed = among(self._condensed, len(self), chosen)
        return part

    def without_matrix(self) -> Self:
        bare = copy.copy(self)
        bare._condensed, bare._shared = None, {}
        return bare

    def shared[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Work on these items that is done once, for all models that ask with the same key."""
        if key not in self._shared:
            self._shared[key] = compute()
        value: Value = self._shared[key]
        return value

    def blocks_to(self, others: Series, control: Control) -> Iterator[Floats]:
        """The distances from the items (rows) to the others, a bounded number of rows at a time."""
        height = max(1, min(BLOCK // len(others), 10 * BLOCK // others.channels))
        tops = range(0, len(self), height)
        for index, top in enumerate(tops):
            control.report(index / len(tops))
            block = (
                self
                if len(tops) == 1
                else self.subset(np.arange(top, min(top + height, len(self))))
            )
            yield self.distance.cross(block.items, others, control.piece(index, len(tops)))

    def distances_to(self, others: Series, control: Control) -> Floats:
        """A row for each item and a column for each of the others."""
        return np.concatenate(list(self.blocks_to(others, control)))

    def nearest_other(self, control: Control) -> Floats:
        """Each item's distance to its nearest neighbour."""

        def compute() -> Floats:
            if self.has_matrix:
                return nearest_items(self._condensed, len(self), 2)[1][:, 1]
            blocks = self.blocks_to(self.items, control)  # the nearest of all is the item itself
            return np.concatenate([np.partition(block, 1, axis=1)[:, 1] for block in blocks])

        return self.shared("nearest other", compute) if len(self) > 1 else np.zeros(1)

    def count_distinct(self, enough: int, control: Control) -> int:
        """How many items are apart from each other. Counting stops at `enough`."""
        if self.has_matrix:
            return _count_apart(self._condensed, len(self), enough)
        if self.distance.is_elastic:  # series with other values can still be at 0
            return self._count_apart_in_turn(enough, control)
        vectors, rows = self.vectors()
        seen: set[bytes] = set()
        for start in range(0, len(rows), step := 16 * enough):
            seen.update(map(np.ndarray.tobytes, vectors[rows[start : start + step]] + 0.0))
            if len(seen) >= enough:
                return enough
        return len(seen)

    def _count_apart_in_turn(self, enough: int, control: Control) -> int:
        first = self.subset(np.arange(min(len(self), 2 * enough)))  # which usually settle it
        if _count_apart(first.distances(control.silent()), len(first), enough) == enough:
            return enough
        rest, count = self, 0
        while count < enough:
            count += 1
            apart = np.flatnonzero(rest.distances_to(rest.first_item(), control.silent()))
            if len(apart) == 0:
                break
            rest = rest.subset(apart)
        return count


class RowSpace(Space):
    """Some rows of a large float32 matrix, which is normalised for the distance already.

    The rows are copied only for a model that asks for `items`.
    """

    def __init__(self, matrix: Singles, rows: Ints, distance: Distance) -> None:
        self._matrix, self._rows = matrix, rows
        self.distance, self.exemplars, self._condensed, self._shared = distance, None, None, {}

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def items(self) -> Series:  # type: ignore[override]
        return Series.from_vectors(self._matrix[self._rows])

    def distances(self, control: Control) -> Floats:
        return self.shared("float64", lambda: self.compact_distances(control).astype(np.float64))

    def compact_distances(self, control: Control) -> Singles:
        if self._condensed is None:
            self._condensed = self.distance.pairwise_in_float32(self._matrix, self._rows, control)
        return np.asarray(self._condensed)

    def vectors(self) -> tuple[Singles, Ints]:
        return self._matrix, self._rows

    def subset(self, chosen: Ints) -> RowSpace:
        return RowSpace(self._matrix, self._rows[chosen], self.distance)


@kernel
def _count_apart(condensed: Any, n: int, enough: int) -> int:
    seen = np.empty(enough, np.int64)
    count = 0
    for item in range(n):
        for other in seen[:count]:
            if distance(condensed, n, item, other) == 0:
                break
        else:
            seen[count] = item
            count += 1
            if count == enough:
                break
    return count
