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
# These take over a third of the time of importing scikit-learn.
_SELDOM_USED = ("numpy.f2py", "numpy.testing", "scipy.stats")


@contextmanager
def fewer_collections() -> Iterator[None]:
    """Spare the collector the libraries' lasting objects, at start and at exit: they are much of a short run."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        # This makes all objects old, or the next collection would go through them.
        gc.freeze()
        gc.unfreeze()
        gc.set_threshold(*thresholds)


def keep_freed_memory() -> None:
    """Spare a fit the system's work of clearing the same pages again and again.

    The GNU allocator hands large blocks back at once, but for those below the largest that was freed, up to 32 MiB.
    """
    import_module("numpy").empty(_LARGE_BLOCK_BYTES, "uint8")


class _Postponed(ModuleType):
    """Stands for a module of a package until a name in it is asked for."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        package, _, self._own_name = name.rpartition(".")
        self._package = import_module(package)
        if sys.modules.setdefault(name, self) is self:
            setattr(self._package, self._own_name, self)

    def __getattr__(self, name: str) -> Any:
        # Tools look for such names in every module. The path is asked for by an import of a part.
        if name.startswith("__") and name != "__path__":
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
            delattr(self._package, self._own_name)


def import_scikit_learn() -> None:
    """Import it without some modules that it only names. NumPy and SciPy load those once someone reaches for them."""
    stand_ins = [_Postponed(name) for name in _SELDOM_USED]
    try:
        import_module("sklearn")
    finally:
        for stand_in in stand_ins:
            stand_in.withdraw()
