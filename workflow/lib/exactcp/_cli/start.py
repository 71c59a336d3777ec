"""What a short run can spare itself in imports and in the care of memory."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

_OBJECTS_PER_COLLECTION = 1_000_000
_LARGE_BLOCK_BYTES = 31 * 2**20
_STATISTICS = "scipy.stats"


@contextmanager
def fewer_collections() -> Iterator[None]:
    """Spare the collector the libraries' lasting objects, at start and at exit: they are much of a short run."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def keep_freed_memory() -> None:
    """Spare a fit the system's work of clearing the same pages again and again.

    The GNU allocator hands large blocks back at once, but for those below the largest that was freed, up to 32 MiB.
    """
    import_module("numpy").empty(_LARGE_BLOCK_BYTES, "uint8")


class _Postponed(ModuleType):
    """Stands for a module until a name in it is asked for."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_scikit_learn() -> None:
    """Import it without `scipy.stats`, which takes a third of its time and which most answers never use.

    It only says `import scipy.stats`, and SciPy loads that when someone reaches for it.
    """
    stand_in = _Postponed(_STATISTICS)
    sys.modules.setdefault(_STATISTICS, stand_in)
    try:
        import_module("sklearn")
    finally:
        stand_in.withdraw()
