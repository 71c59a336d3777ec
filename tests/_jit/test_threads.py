import gc
import multiprocessing
import threading
import weakref
from concurrent.futures import CancelledError
from types import SimpleNamespace

import numpy as np
import pytest
from joblib import cpu_count

from exactcp._jit import blas
from exactcp._jit.threads import count_threads, map_threads, one_blas_thread, stop_if_abandoned
from exactcp._search.distances import Metric
from exactcp._search.tiled import TiledSearch


class Library:
    """A BLAS of four threads, whose setting lives in `scope`."""

    def __init__(self, scope):
        self.scope = scope

    def get_num_threads(self):
        return getattr(self.scope, "threads", 4)

    def set_num_threads(self, threads):
        self.scope.threads = threads


@pytest.fixture(params=[SimpleNamespace, threading.local], ids=["OpenBLAS", "MKL"])
def library(request, monkeypatch):
    library = Library(request.param())
    monkeypatch.setattr(blas, "_libraries", lambda: [library])
    return library


def test_the_setting_is_back_when_the_last_of_overlapping_calls_ends(library):
    entered, first_left, seen = threading.Event(), threading.Event(), []

    def second():
        with one_blas_thread():
            entered.set()
            first_left.wait()
            seen.append(library.get_num_threads())
        seen.append(library.get_num_threads())

    other = threading.Thread(target=second)
    with one_blas_thread():
        other.start()
        entered.wait()
    first_left.set()
    other.join()
    assert [*seen, library.get_num_threads()] == [1, 4, 4]


def test_workers_have_one_blas_thread(library):
    with one_blas_thread():
        assert map_threads(lambda _: library.get_num_threads(), range(4), 2) == [1] * 4
        assert library.get_num_threads() == 1
    assert library.get_num_threads() == 4


def test_running_workers_stop_when_the_caller_leaves():
    started, stopped = threading.Event(), []

    def work(item):
        if item == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        try:
            for _ in range(1000):
                threading.Event().wait(0.01)
                stop_if_abandoned()
        except CancelledError:
            stopped.append(item)

    with pytest.raises(KeyboardInterrupt):
        map_threads(work, range(2), 2)
    assert stopped == [1]


def test_counting_threads():
    assert [count_threads(n) for n in (None, 3, -1, -(10**6))] == [1, 3, cpu_count(), 1]
    for bad in (0, 1.5, "2"):
        with pytest.raises(ValueError, match="n_jobs must be"):
            count_threads(bad)


def test_two_threads_inside_a_process_pool():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(count_threads, (2,)) == 2


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_search_leaves_no_cycle_that_holds_arrays(n_jobs):
    def search():
        X = np.random.default_rng(0).normal(size=(600, 2))
        tiled = TiledSearch(X, np.zeros(600, dtype=int), 1, Metric("euclidean"), n_jobs)
        tiled.scan(X, 1, np.zeros(600), False, lambda found: None, n_jobs)
        return weakref.ref(X)

    search()  # Compiling has cycles of its own.
    gc.disable()
    try:
        assert search()() is None
    finally:
        gc.enable()
