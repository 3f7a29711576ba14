"""What every distance can do."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, Self
from urllib.parse import quote

import numpy as np
from pydantic import ConfigDict

from trajecta.arrays import Floats, Ints, Singles
from trajecta.control import Control
from trajecta.distances.condensed import row_start
from trajecta.errors import InputError
from trajecta.schema import NOT_GIVEN, Options, validated
from trajecta.series import Series

Kind = Literal["series", "vectors"]

BLOCK = 2_000_000  # distances that are computed at once, between two reports of progress


class Distance(Options):
    """A way to compare two series. Its fields are its options, which specs and estimators take.

    A subclass needs `name`, `title` and `cross`. The rest has defaults that it may improve on.
    """

    model_config = ConfigDict(frozen=True)

    name: ClassVar[str]
    title: ClassVar[str]  # as a methods paragraph says it
    # Jobs offer it for patients' series, as a `representation`, and for the windows of scans.
    offered_for: ClassVar[tuple[Kind, ...]] = ("series", "vectors")
    is_elastic: ClassVar[bool] = False  # see `ElasticDistance`
    is_timed: ClassVar[bool] = False  # whether its items have their times as a last channel
    is_squared: ClassVar[bool] = False  # whether it grows like the square of a length
    ignores_size: ClassVar[bool] = False  # whether it standardises each series
    most_rows: ClassVar[int] = BLOCK  # of a block in `pairwise`, where half its square is wasted
    normalises: ClassVar[bool] = False  # whether `normalise` changes anything

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """An option that is left open takes its default. One of another distance is refused."""
        given = {}
        for name, value in options.items():
            if name in cls.model_fields and value != "auto":
                given[name] = value
            elif value not in NOT_GIVEN:
                raise InputError(f"{cls.name} does not take {name}.", field=name)
        return validated(cls, given)

    @property
    def key(self) -> str:
        """For the names of artifacts."""
        words = [self.name, *(quote(str(value), safe="") for _, value in self)]
        return "-".join(words).lower()

    def cross(self, queries: Series, targets: Series, control: Control) -> Floats:
        """The distance from each query (rows) to each target (columns)."""
        raise NotImplementedError

    def pairwise(self, series: Series, control: Control, rows: range | None = None) -> Floats:
        """The condensed matrix, or the part of it that holds `rows`."""
        n = len(series)

        def measure(part: range, control: Control) -> Floats:
            queries, targets = series.take(np.array(part)), series.take(np.arange(part.start, n))
            block = self.cross(queries, targets, control)
            return np.asarray(block[np.triu(np.ones(block.shape, bool), 1)])

        return in_blocks(measure, n, rows, min(BLOCK // n, self.most_rows), control)

    def pairwise_in_float32(self, vectors: Singles, rows: Ints, control: Control) -> Singles:
        """The condensed matrix of some rows of a large matrix, which have been normalised."""
        series, n = Series.from_vectors(vectors[rows]), len(rows)
        condensed = np.empty(row_start(n, n - 1), np.float32)
        height = max(1, BLOCK // n)
        for top in range(0, n, height):
            bottom = min(top + height, n)
            piece = control.between(top / n, bottom / n)
            part = self.pairwise(series, piece, range(top, bottom))
            condensed[row_start(n, top) : row_start(n, bottom)] = part
        return condensed

    def items(self, series: Series, times: Floats | None = None) -> Series:
        """The series as it compares them. `times` has one for each point; by default its number."""
        if not self.is_timed:
            if times is not None:
                raise InputError(f"{self.name} does not take times.", field="times")
            return series
        times = series.steps.astype(np.float64) if times is None else times
        return Series(np.column_stack([series.values, times]), series.offsets)

    def squared(self, distances: Floats) -> Floats:
        return distances if self.is_squared else distances**2

    def normalise[Vectors: (Floats, Singles)](self, vectors: Vectors) -> Vectors:
        """The vectors in the form in which this distance compares and averages them."""
        return vectors

    def average(self, members: Series, start: Floats, control: Control) -> Floats:
        """A centre for the members, shaped like `start`, which is their centre so far."""
        return np.asarray(self.normalise(members.as_vectors()).mean(axis=0).reshape(start.shape))

    def for_length(self, length: float) -> Self:
        """With the options filled in that depend on how long the series typically are."""
        return self

    def for_series(self, series: Series) -> Self:
        return self.for_length(series.typical_length)

    def cost(self, length: float, channels: int, length_sd: float = 0) -> float:
        """Roughly the work of one pair, in cells of DTW's table. A core fills 4e9 in a second."""
        return 4 * length * channels

    def pair_cost(self, series: Series) -> float:
        return self.cost(float(series.lengths.mean()), series.channels, float(series.lengths.std()))


def in_blocks(
    measure: Callable[[range, Control], Floats],
    n: int,
    rows: range | None,
    height: int,
    control: Control,
) -> Floats:
    """Those rows of a condensed matrix, of which `measure` gives some at a time."""
    rows, height = range(n) if rows is None else rows, max(1, height)
    origin, tops = row_start(n, rows.start), rows[::height]
    condensed = np.empty(row_start(n, rows.stop) - origin)
    for index, top in enumerate(tops):
        control.report(index / len(tops))
        part = range(top, min(top + height, rows.stop))
        start, stop = row_start(n, top) - origin, row_start(n, part.stop) - origin
        condensed[start:stop] = measure(part, control.piece(index, len(tops)))
    return condensed
