"""These also hold numba to the private names that we use."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.caching import CacheImpl
from numba.core.errors import NumbaError

from exactcp._jit.compiler import bare_kernel, kernel


def run(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_compiles_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    compiled = kernel(lambda x: x + 1)
    before = set(Path(compiled.stats.cache_path).glob("*.kernel"))
    assert compiled(1) == 2
    assert set(Path(compiled.stats.cache_path).glob("*lambda*.kernel")) <= before


def test_a_bare_kernel_has_no_reference_counts():
    with pytest.raises(NumbaError, match="NRT"):
        bare_kernel(lambda n: np.empty(n))(3)


@pytest.mark.slow
def test_a_step_is_compiled_into_its_caller_and_can_still_be_called_alone(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    step = kernel(lambda n: np.arange(n) * 2)
    middle = kernel(lambda n: step(n).sum() + step(n + 1).sum())
    assert kernel(lambda n: middle(n) + 1)(3) == 19
    assert not step.signatures
    assert step(3).tolist() == [0, 2, 4]


def test_an_error_in_a_step_reaches_python(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    step = kernel(lambda n: np.empty(n))
    with pytest.raises(ValueError, match="negative dimensions"):
        kernel(lambda n: len(step(n)))(-1)


@pytest.mark.slow
def test_the_vector_width_follows_numbas_target():
    code = "from exactcp._jit.simd import VECTOR_BITS; print(VECTOR_BITS)"
    assert run(code, NUMBA_CPU_NAME="generic") == "512\n"
    assert run(code, NUMBA_CPU_FEATURES="+avx512f") == "2048\n"


@pytest.mark.slow
def test_without_the_compiler_the_import_works_and_a_call_says_why_not():
    code = "from exactcp import FullConformalClassifier as F; print('imported'); F().fit([[0], [1]], [0, 1])"
    output = run(code, NUMBA_DISABLE_JIT="1")
    assert output.startswith("imported")
    assert output.endswith("Unset NUMBA_DISABLE_JIT.\n")


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_ctrl_c_within_a_loop_that_returns_arrays_is_ctrl_c(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])

    @kernel
    def slow(n):
        total = np.zeros(1)
        for step in range(n):
            total[0] = np.sin(total[0] + step)
        return total, total

    slow(1)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            while True:
                slow(3_000_000)
    finally:
        signal.signal(signal.SIGALRM, before)
