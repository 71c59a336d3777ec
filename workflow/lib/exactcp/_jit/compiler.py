"""The ways in which this package compiles a loop: on its first call, cached, and without the GIL."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, NoReturn, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from exactcp._jit.cache import KernelCache
from exactcp._jit.steps import Kernel, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
# Numba compiles a function anew for each width of integer, and each constant, that it is called with. A cast makes the
# calls agree. To the type checker, the results are plain Python numbers.
int64 = cast(Callable[[Any], int], np.int64)
int32 = cast(Callable[[Any], int], np.int32)
boolean = cast(Callable[[Any], bool], np.bool_)


def _refuse() -> NoReturn:
    raise RuntimeError(
        "exactcp needs numba's compiler, because its loops use vector instructions that Python cannot run. "
        "Unset NUMBA_DISABLE_JIT."
    )


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return cast(Function, wraps(function)(lambda *args: _refuse()))
    options |= {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = Kernel(function, targetoptions=options, pipeline_class=KernelCompiler)
    # Where the sources cannot be read, each process compiles for itself.
    with suppress(OSError):
        compiled._cache = KernelCache(function)  # type: ignore[attr-defined]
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


def inline_kernel(function: Function) -> Function:
    """Like `bare_kernel`, but built into its callers, for a short step whose arguments cost more than its work."""
    return _compile(function, fastmath=False, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def shared_kernel(function: Function) -> Function:
    """Like `inline_kernel`, but from Python it stays the plain function, and so also works on whole arrays."""
    return cast(Function, register_jitable(_nrt=False, forceinline=True)(function))
