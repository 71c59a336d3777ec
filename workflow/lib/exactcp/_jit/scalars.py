"""Casts for compiled loops.

Numba compiles a function anew for each width of integer, and each constant, that it is called with. A cast makes the
calls agree. To the type checker, the results are plain Python numbers.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

int64 = cast(Callable[[Any], int], np.int64)
int32 = cast(Callable[[Any], int], np.int32)
boolean = cast(Callable[[Any], bool], np.bool_)
