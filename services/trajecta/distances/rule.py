"""The rule of one cell, which is all that the distances on a table differ in.

numba compiles a kernel for each subclass of `Rule` that it is given, with the methods inlined. They
may use `self.setting` and the functions of `lanes`. A `Vector` has a number for each lane.
"""

import functools
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast

from llvmlite import ir
from numba import extending, types

from trajecta.compiled import inlined
from trajecta.kernel_cache import fingerprint
from trajecta.lanes import absolute, multiply_add, square_root

type Vector = Any
type Pointer = Any


class Cell(NamedTuple):
    """Point i of one series against point j of the others."""

    gap: Vector  # of one channel the difference, and of several the sum of their squares
    is_sum: bool
    x: Pointer  # to the first's extra numbers
    y: Pointer  # to the others' extra vectors


@inlined
def plus_squared_gap(total: Vector, cell: Cell) -> Vector:
    return total + cell.gap if cell.is_sum else multiply_add(cell.gap, cell.gap, total)


@inlined
def plain_gap(cell: Cell) -> Vector:
    return square_root(cell.gap) if cell.is_sum else absolute(cell.gap)


class Rule:
    extras: ClassVar[int] = 0  # numbers after the channels of each point, for the rule's own use
    looks_back: ClassVar[bool] = False  # whether the two answers of `total` can differ
    few_channels: ClassVar[int] = 1  # up to so many get a kernel of their own, which takes seconds

    @property
    def setting(self) -> float:
        return 0.0

    def total(
        self, cell: Cell, diagonal: Vector, up: Vector, left: Vector
    ) -> tuple[Vector, Vector]:
        """The cost of the best path to the cell, and what that is for the next on its diagonal."""
        raise NotImplementedError

    def distance(self, last: Cell, total: Vector, onward: Vector) -> Vector:
        """From the last cell, of which only the extras are known, and its two answers."""
        return total

    def for_kernels(self, width: int) -> CompiledRule:
        """For points of `width` numbers."""
        channels = width - self.extras
        return CompiledRule(type(self), channels * (channels <= self.few_channels), self.setting)


@dataclass(frozen=True)
class CompiledRule:
    """In kernels it has the members of `kind`. All but the setting are constants there."""

    kind: type[Rule]
    few: int  # the number of channels, or 0 if they are many
    setting: float


@functools.cache
def _versioned_name(kind: Any) -> str:
    """The kernel's file does not import the rules, so its cache would not notice a changed one."""
    files = [Path(method.__code__.co_filename) for method in (kind.total, kind.distance)]
    versions = [fingerprint(file) if file.is_file() else secrets.token_hex(8) for file in files]
    return f"{kind.__module__}.{kind.__qualname__}:{''.join(versions)}"


class _RuleType(types.Type):  # type: ignore[misc]
    """It holds no class, since numba's cache could not be read once that class was renamed."""

    kinds: ClassVar[dict[str, type[Rule]]] = {}

    def __init__(self, rule: CompiledRule) -> None:
        self.few = rule.few
        super().__init__(name=f"{_versioned_name(cast(Any, rule.kind))}({rule.few})")
        self.kinds[self.name] = rule.kind

    @property
    def kind(self) -> type[Rule]:
        return self.kinds[self.name]


@extending.register_model(_RuleType)
class _RuleModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.DoubleType())


@extending.unbox(_RuleType)  # type: ignore[untyped-decorator]
def _unbox(_type: Any, rule: Any, context: Any) -> Any:
    setting = context.pyapi.object_getattr_string(rule, "setting")
    value = context.unbox(types.float64, setting)
    context.pyapi.decref(setting)
    return value


@extending.intrinsic  # type: ignore[untyped-decorator]
def _value_of(_typing: Any, rule: Any) -> Any:
    return types.float64(rule), lambda _context, _builder, _types, operands: operands[0]


def _constant(value: Any) -> Any:
    return lambda _: value


_INLINED: Any = {"jit_options": {"forceinline": True, "error_model": "numpy"}, "strict": False}
extending.typeof_impl.register(CompiledRule)(lambda rule, _: _RuleType(rule))
for _name, _find in {
    "setting": lambda _: lambda rule: _value_of(rule),
    "few": lambda rule: _constant(rule.few),
    "extras": lambda rule: _constant(rule.kind.extras),
    "looks_back": lambda rule: _constant(rule.kind.looks_back),
}.items():
    extending.overload_attribute(_RuleType, _name, **_INLINED)(_find)
extending.overload_method(_RuleType, "total", **_INLINED)(
    lambda self, cell, diagonal, up, left: self.kind.total
)
extending.overload_method(_RuleType, "distance", **_INLINED)(
    lambda self, last, total, onward: self.kind.distance
)
