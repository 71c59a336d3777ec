"""The one way in which this package compiles a loop."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Numba raises where neither the install nor the user's cache can be written. Each process then compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, with IEEE arithmetic, and run it without the GIL."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered and fused, so that they run in vector registers."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})
