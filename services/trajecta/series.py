"""Series of any lengths in one array."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from trajecta.arrays import LARGEST_VALUE, Floats, Ints, for_kernel, true_spread
from trajecta.errors import InputError, some

type Times = ArrayLike | Sequence[ArrayLike] | None  # one list for all series, or one for each


@dataclass(frozen=True)
class Series:
    """Series `i` is `values[offsets[i]:offsets[i + 1]]`, with a column per channel."""

    values: Floats
    offsets: Ints

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", for_kernel(self.values))
        object.__setattr__(self, "offsets", np.require(self.offsets, np.int64, ["C", "W"]))

    @classmethod
    def from_lengths(cls, values: Floats, lengths: ArrayLike) -> Series:
        return cls(values, np.concatenate([[0], np.cumsum(lengths)]))

    @classmethod
    def from_stack(cls, stack: Floats) -> Series:
        count, length, channels = stack.shape
        return cls(stack.reshape(count * length, channels), np.arange(count + 1) * length)

    @classmethod
    def from_vectors(cls, vectors: ArrayLike) -> Series:
        """A vector of features is a series of one step, with a channel for each feature."""
        return cls.from_stack(np.asarray(vectors)[:, None, :])

    @classmethod
    def join(cls, parts: Sequence[Series]) -> Series:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.from_lengths(np.concatenate([part.values for part in parts]), lengths)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def typical_length(self) -> float:
        return float(np.median(self.lengths))

    @property
    def channels(self) -> int:
        return int(self.values.shape[1])

    @property
    def owners(self) -> Ints:
        """The series that each row of `values` belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def steps(self) -> Ints:
        """Each row's place within its series."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths)

    @cached_property
    def is_ragged(self) -> bool:
        return bool(np.ptp(self.lengths))

    def derived[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """What a distance works out for each series, kept for as long as they are."""
        kept: dict[Hashable, Value] = self.__dict__.setdefault("_derived", {})
        if key not in kept:
            kept[key] = compute()
        return kept[key]

    def centred(self) -> tuple[Floats, Floats]:
        """The values minus their series' mean, and each series' standard deviations."""
        firsts, lengths = self.offsets[:-1], self.lengths[:, None]
        means = np.add.reduceat(self.values, firsts) / lengths
        centred = self.values - np.repeat(means, self.lengths, axis=0)
        deviations = np.sqrt(np.add.reduceat(centred**2, firsts) / lengths)
        return centred, true_spread(deviations, means)

    def missing_share(self) -> Floats:
        missing = np.bincount(self.owners, np.isnan(self.values).mean(axis=1), len(self))
        return np.asarray(missing / self.lengths, np.float64)

    def stack(self) -> Floats:
        """Series of one length as (series, length, channels)."""
        return self.values.reshape(len(self), -1, self.channels)

    def as_vectors(self) -> Floats:
        """A row for each series, with all its values."""
        if self.is_ragged:
            raise InputError("The series differ in length, which only an elastic distance allows.")
        return self.values.reshape(len(self), -1)

    def each_channel(self) -> list[Series]:
        if self.channels == 1:
            return [self]
        return [Series(column[:, None], self.offsets) for column in self.values.T]

    def to_lists(self) -> list[list[list[float]]]:
        return [each.tolist() for each in self.split()]

    def split(self) -> list[Floats]:
        return np.split(self.values, self.offsets[1:-1])

    def rows_of(self, chosen: Ints) -> Ints:
        lengths = self.lengths[chosen]
        shift = self.offsets[chosen] - (np.cumsum(lengths) - lengths)
        return np.asarray(np.repeat(shift, lengths) + np.arange(lengths.sum()))

    def take(self, chosen: Ints) -> Series:
        if not self.is_ragged:
            return Series.from_stack(self.stack()[chosen])
        return Series.from_lengths(self.values[self.rows_of(chosen)], self.lengths[chosen])


def unmasked(values: Any) -> Any:
    """numpy would read the values under a mask as data, so they become NaN."""
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return values


def pack(series: ArrayLike | Sequence[ArrayLike], names: Sequence[str] | None = None) -> Series:
    """Check users' series and pack them. Errors name a series by `names`, or by position."""

    def refuse(wrong: Sequence[int] | Ints, fault: str) -> InputError:
        return InputError(f"Series {some(names[i] if names else i for i in wrong)}: {fault}.")

    items = series if isinstance(series, Sequence) else np.asarray(unmasked(series))
    if len(items) == 0:
        raise InputError("There are no series.")
    if isinstance(items, np.ndarray) and items.dtype.kind in "fiu" and items.ndim in (2, 3):
        packed = Series.from_stack(np.atleast_3d(items))
    else:
        arrays = []
        for position, item in enumerate(items):
            try:
                array = np.asarray(unmasked(item), dtype=np.float64)
            except TypeError, ValueError:
                raise refuse([position], "needs a number per channel at every step") from None
            except OverflowError:
                raise refuse([position], f"has a value beyond {LARGEST_VALUE:g}") from None
            if array.ndim not in (1, 2):
                raise refuse([position], "must be a list of numbers, or of lists of numbers")
            arrays.append(array[:, None] if array.ndim == 1 else array)
            if arrays[-1].shape[1] != arrays[0].shape[1]:
                raise refuse([position], "has another number of channels than the first")
        packed = Series.from_lengths(np.concatenate(arrays), [len(array) for array in arrays])
    if len(empty := np.flatnonzero(packed.lengths * packed.channels == 0)):
        raise refuse(empty, "has no values")
    if not (usable := np.abs(packed.values) <= LARGEST_VALUE).all():
        wrong = np.unique(packed.owners[~usable.all(axis=1)])
        raise refuse(wrong, f"has a value that is missing, infinite or beyond {LARGEST_VALUE:g}")
    return packed


def pack_times(times: Times, series: Series) -> Floats | None:
    """Users' times, one for each row of the values."""
    if times is None:
        return None
    try:
        is_shared = all(np.ndim(each) == 0 for each in cast(Sequence[ArrayLike], times))
        packed = pack([cast(ArrayLike, times)] * len(series) if is_shared else times)
    except (InputError, TypeError) as error:
        raise InputError("Times must be finite numbers.", field="times") from error
    if packed.channels != 1 or not np.array_equal(packed.lengths, series.lengths):
        raise InputError("There must be one time for each point of each series.", field="times")
    if (np.diff(packed.values[:, 0])[packed.steps[1:] > 0] < 0).any():
        raise InputError("The times of a series must be in order.", field="times")
    return packed.values[:, 0]
