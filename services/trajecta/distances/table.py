"""Distances that fill a table, cut into tiles for threads and for cancellation."""

import math
from typing import ClassVar

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.control import Control
from trajecta.distances.barycentre import check_length, mean_of_aligned
from trajecta.distances.condensed import row_start
from trajecta.distances.elastic import ElasticDistance
from trajecta.distances.rule import Rule
from trajecta.distances.table_kernel import fill_tile, scratch_vectors
from trajecta.lanes import LANES, aligned_zeros
from trajecta.series import Series

# The size of a tile in cells times channels: about 1 ms to 50 ms of work.
SMALLEST_TILE, LARGEST_TILE = 5e6, 2e8
PACKED_VALUES = 40_000  # of a tile's targets, so that they stay in the second-level cache


class TableDistance(Rule, ElasticDistance):
    """The cost of the best path through the table of all pairs of points.

    A subclass needs `name`, `title` and the methods of a `Rule`.
    """

    cell_cost: ClassVar[float] = 1  # against a cell of DTW

    def points(self, series: Series) -> Series:
        """The channels that the rule compares, followed by its extras."""
        return series

    def cross(self, queries: Series, targets: Series, control: Control) -> Floats:
        if len(targets) < len(queries):  # a few targets would leave most vector lanes empty
            return self.cross(targets, queries, control).T
        out = np.empty((len(queries), len(targets)))
        out_offsets = np.arange(len(queries)) * len(targets)
        points = self.points(queries), self.points(targets)
        self._fill(*points, np.zeros_like(out_offsets), out_offsets, out.ravel(), control)
        return out

    def pairwise(self, series: Series, control: Control, rows: range | None = None) -> Floats:
        n, series = len(series), self.points(series)
        rows = range(n) if rows is None else rows
        numbers = np.arange(rows.start, rows.stop)
        origin = row_start(n, rows.start)
        out = np.empty(row_start(n, rows.stop) - origin)
        queries = Series(series.values, series.offsets[rows.start : rows.stop + 1])
        out_offsets = row_start(n, numbers) - origin - numbers - 1
        self._fill(queries, series, numbers + 1, out_offsets, out, control)
        return out

    def average(self, members: Series, start: Floats, control: Control) -> Floats:
        """Each point of `start` moves to the mean of the members' points that it is matched to."""
        check_length(members, start)
        centre = self.points(Series.from_stack(start[None])).values
        return mean_of_aligned(
            self.for_kernels(centre.shape[1]),
            centre,
            self.points(members),
            members,
            self.band,
            control,
        )

    def cost(self, length: float, channels: int, length_sd: float = 0) -> float:
        return self.cell_cost * super().cost(length, channels, length_sd)

    def _fill(
        self,
        queries: Series,
        targets: Series,
        wanted_from: Ints,
        out_offsets: Ints,
        out: Floats,
        control: Control,
    ) -> None:
        if out.size == 0:
            return
        lengths = targets.lengths
        longest = int(max(lengths.max(), queries.lengths.max()))
        band = longest if self.band is None else min(self.band, longest)
        cost = self.pair_cost(targets)
        pairs = (
            np.clip(out.size * cost / (16 * control.threads), SMALLEST_TILE, LARGEST_TILE) / cost
        )
        # Each tile packs its targets anew, which pays only if enough queries then use them.
        least_rows = 1 + int(512 / lengths.mean())
        width = min(pairs / least_rows, PACKED_VALUES / (lengths.mean() * targets.channels))
        width = min(len(targets), LANES * math.ceil(width / LANES))
        height = math.ceil(pairs / width)
        rule = self.for_kernels(targets.channels)

        def fill(corner: tuple[int, int]) -> None:
            top, left = corner
            by_length = left + np.argsort(lengths[left : left + width], kind="stable")
            fill_tile(
                rule,
                queries.values,
                queries.offsets[top : top + height + 1],
                targets.values,
                targets.offsets,
                by_length,
                band,
                wanted_from[top : top + height],
                out_offsets[top : top + height],
                out,
                aligned_zeros(scratch_vectors(lengths[by_length], longest, targets.channels)),
                longest,
            )

        corners = [
            (top, left)
            for top in range(0, len(queries), height)
            for left in range(wanted_from[top], len(targets), width)
        ]
        control.map(fill, corners)
