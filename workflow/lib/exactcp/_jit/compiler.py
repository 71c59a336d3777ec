"""The ways in which this package compiles a loop: on its first call, cached, and without the GIL."""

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
    """Compile a loop with IEEE arithmetic."""
    return _compile(function, fastmath=False)


def bare_kernel(function: Function) -> Function:
    """Compile a loop that allocates nothing, without the reference counts that threads would fight over."""
    return _compile(function, fastmath=False, _nrt=False)


def sum_kernel(function: Function) -> Function:
    """Like `bare_kernel`, but sums may be reordered and fused, so that they run in vector registers."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"}, _nrt=False)
