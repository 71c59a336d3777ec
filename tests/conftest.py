"""What keeps the whole suite quick."""

import gc
import os

import pytest

# Idle threads of BLAS and OpenMP would spin, and take the core of pytest's other worker. NumPy is not yet imported.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# The libraries and the collected tests are a million lasting objects, which the collector need not search so often.
gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that a plain installation skips, so that `-m extras` can run just those afterwards."""
    for item in items:
        if isinstance(item, pytest.Function) and "importorskip" in item.function.__code__.co_names:
            item.add_marker("extras")
    gc.freeze()


@pytest.fixture
def ranks_alone(monkeypatch):
    """The identity is that of the ranks. The default also widens its answers for rows unlike the examples."""
    for measure in "Auto", "AutoResidual":
        monkeypatch.setattr(f"exactcp.measures.{measure}._widens", False)
