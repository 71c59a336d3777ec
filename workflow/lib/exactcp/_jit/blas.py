"""Hold BLAS to one thread while we compute, and give the caller's setting back.

Some libraries, such as the OpenBLAS of NumPy's wheels, have one setting for the whole process: it is restored when the
last of all calls ends. Others, such as MKL, have one for each thread, which that thread restores.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock, Thread

import scipy.linalg  # noqa: F401  # It brings a BLAS of its own, which must be loaded before we list them.
from threadpoolctl import LibController, ThreadpoolController


@cache
def _libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _is_process_wide(library: LibController) -> bool:
    """Whether a limit that another thread sets reaches this one, which has none."""
    other = Thread(target=library.set_num_threads, args=(1,))
    other.start()
    other.join()
    return library.get_num_threads() == 1


class _Limits:
    def __init__(self) -> None:
        self.lock, self.calls = Lock(), 0
        self.process_wide: dict[LibController, int] = {}

    def renew_lock(self) -> None:
        self.lock = Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        of_thread: dict[LibController, int] = {}
        with self.lock:
            self.calls += 1
        try:
            with self.lock:
                for library in _libraries():
                    if (threads := library.get_num_threads()) not in (None, 1):
                        (self.process_wide if _is_process_wide(library) else of_thread)[library] = threads
                        library.set_num_threads(1)
            yield
        finally:
            with self.lock:
                self.calls -= 1
                if self.calls == 0:
                    of_thread, self.process_wide = of_thread | self.process_wide, {}
                for library, threads in of_thread.items():
                    library.set_num_threads(threads)


_LIMITS = _Limits()
one_blas_thread = _LIMITS.held
if hasattr(os, "register_at_fork"):
    # The thread that held the lock does not exist in a forked child.
    os.register_at_fork(after_in_child=_LIMITS.renew_lock)
