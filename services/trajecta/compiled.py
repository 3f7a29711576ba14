"""How this project compiles with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It frees the GIL, for threads and heartbeats."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Compile a helper into its callers, where LLVM unrolls its loops for constant arguments."""
    # Unlike njit, this types the helper once, not once for each constant it is called with.
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


def reordered(function: Function) -> Function:
    """As `inlined`, for a sum whose terms may be added in any order, and so in vector lanes."""
    flags = {"reassoc", "contract"}
    return cast(Function, register_jitable(forceinline=True, fastmath=flags)(function))
