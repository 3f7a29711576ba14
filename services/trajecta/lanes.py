"""A vector of float64 for numba kernels: one independent problem per lane.

numba's auto-vectoriser does not find this form by itself. LLVM lowers the vector to whatever
registers the CPU has, so one kernel serves every machine.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from trajecta.arrays import Floats

# Two registers' worth. With several rows in flight, more would spill to memory.
LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_POINTER = types.CPointer(types.float64)


def aligned_zeros(vectors: int) -> Floats:
    """Room for `vectors` vectors that starts on a cache line."""
    room = np.zeros(vectors * LANES + 8)
    return room[-room.ctypes.data % 64 // 8 :][: vectors * LANES]


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name=f"lanes{LANES}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *operands)` into a function that kernels can call."""

    def declare(emit: Callable[..., Any]) -> Any:
        def typed() -> Any:
            return signature, lambda _context, builder, _types, operands: emit(builder, *operands)

        # numba reads the number of operands from the Python signature.
        by_arity = [
            lambda _: typed(),
            lambda _, a: typed(),
            lambda _, a, b: typed(),
            lambda _, a, b, c: typed(),
        ]
        return intrinsic(by_arity[len(signature.args)])

    return declare


def _call(builder: Any, name: str, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, operands)


def _slot(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(pointer, _VECTOR.as_pointer()), [index])


@_instruction(_POINTER(types.uintp, types.intp))
def pointer_at(builder: Any, address: Any, offset: Any) -> Any:
    """Number `offset` of the array whose `ctypes.data` is `address`.

    A pointer costs no reference counts or index checks in inner loops. It does not keep its
    array alive either, so take it only from a kernel's arguments.
    """
    return builder.gep(builder.inttoptr(address, ir.DoubleType().as_pointer()), [offset])


@_instruction(_POINTER(_POINTER, types.intp))
def advance(builder: Any, pointer: Any, numbers: Any) -> Any:
    return builder.gep(pointer, [numbers])


@_instruction(_POINTER())
def registers(builder: Any) -> Any:
    """Room for eight vectors, which LLVM keeps in registers while the indexes are constant."""
    room = cgutils.alloca_once(builder, ir.ArrayType(_VECTOR, 8))
    return builder.bitcast(room, ir.DoubleType().as_pointer())


@_instruction(_LANES(_POINTER, types.intp))
def load(builder: Any, pointer: Any, index: Any) -> Any:
    """The `index`-th vector behind `pointer`."""
    return builder.load(_slot(builder, pointer, index), align=8)


@_instruction(types.void(_POINTER, types.intp, _LANES))
def store(builder: Any, pointer: Any, index: Any, value: Any) -> None:
    builder.store(value, _slot(builder, pointer, index), align=8)


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


splat = _instruction(_LANES(types.float64))(_splat)


@_instruction(_LANES(_LANES, _LANES))
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_instruction(_LANES(_LANES, _LANES))
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """It is `b` where `a` is not a number."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_instruction(types.uint16(_LANES, _LANES))
def exceeds(builder: Any, a: Any, b: Any) -> Any:
    """A bit for each lane."""
    bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(16))


@_instruction(_LANES(_LANES))
def absolute(builder: Any, a: Any) -> Any:
    return _call(builder, "fabs", a)


@_instruction(_LANES(_LANES, _LANES, _LANES))
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "fmuladd", a, b, c)


@_instruction(_LANES(_LANES, _LANES))
def minus(builder: Any, a: Any, b: Any) -> Any:
    """a - b, by a multiplier: on AMD, minimums keep the adders busy."""
    # LLVM would turn a constant factor back into a subtraction, but a weak one could change.
    if (factor := builder.module.globals.get("trajecta_minus_one")) is None:
        factor = ir.GlobalVariable(builder.module, ir.DoubleType(), "trajecta_minus_one")
        factor.linkage, factor.initializer = "weak", ir.DoubleType()(-1.0)
    return _call(builder, "fmuladd", b, _splat(builder, builder.load(factor)), a)


@_instruction(_LANES(_LANES))
def square_root(builder: Any, a: Any) -> Any:
    return _call(builder, "sqrt", a)


def _define(operation: Any, instruction: str) -> None:
    apply = _instruction(_LANES(_LANES, _LANES))(
        lambda builder, a, b: getattr(builder, instruction)(a, b)
    )

    @overload(operation, inline="always")
    def _(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda a, b: apply(a, b)) if a == b == _LANES else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
