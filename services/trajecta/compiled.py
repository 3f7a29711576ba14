"""How this project compiles with numba."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import register_jitable

from trajecta.kernel_cache import add_cache


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It frees the GIL, for threads and heartbeats."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    add_cache(dispatcher)
    return cast(Function, dispatcher)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into its callers."""
    # Unlike njit, this types the helper once, not once for each constant it is called with.
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


def unrolled[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inlined`, but compiled anew for each constant argument, which unrolls its loops."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, numba.njit(forceinline=True, **options)(function))


def reordered[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inlined`, for a sum or minimum that may be taken in any order, in vector lanes."""
    flags = {"reassoc", "contract", "nnan", "nsz"}
    return cast(Function, register_jitable(forceinline=True, fastmath=flags)(function))


def fused[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inlined`, where a product and a sum may be one instruction."""
    return cast(Function, register_jitable(forceinline=True, fastmath={"contract"})(function))
