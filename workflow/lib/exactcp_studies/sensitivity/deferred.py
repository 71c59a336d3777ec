"""Import umap without compiling the loops that the layouts never call, which takes about a minute."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from inspect import isfunction
from typing import Any
from unittest.mock import patch

import numba

_UNUSED = ("pynndescent.", "umap.layouts", "umap.label_prop")


def unused_loops_deferred() -> AbstractContextManager:
    """Numba compiles a loop that names its types at once. Without them, it waits for the first call."""
    njit: Callable[..., Any] = numba.njit

    def deferring(*given: Any, **options: Any) -> Any:
        if not given or isfunction(given[0]):
            return njit(*given, **options)
        return lambda loop: njit(*(() if loop.__module__.startswith(_UNUSED) else given), **options)(loop)

    return patch("numba.njit", deferring)
