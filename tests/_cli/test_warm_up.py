"""`exactcp warm-up`, and the notice that it spares a user."""

import os
import subprocess
import sys

import pytest
from numba import njit

from exactcp._cli import main
from exactcp._cli.terminal import telling_of_compiling

PREDICT = """
import numpy as np
from numba.core.event import install_recorder
from exactcp import FullConformalClassifier
from exactcp.measures import KDE

X = np.random.default_rng(1).normal(size=(2500, 5))
with install_recorder("numba:compile") as compiled:
    for n in 30, 2000:
        FullConformalClassifier(KDE()).fit(X[:n], X[:n, 0] > 0).predict_set(X[2000:])
assert not compiled.buffer
"""


@pytest.mark.slow
def test_a_later_process_compiles_nothing(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for program in "from exactcp._cli import main; assert not main('warm-up --measure kde --cores 1'.split())", PREDICT:
        subprocess.run([sys.executable, "-c", program], env=environment, check=True)


def test_an_unknown_measure_is_named(capsys):
    assert main(["warm-up", "--measure", "knnn"]) == 1
    assert "knnn" in capsys.readouterr().err


@pytest.mark.parametrize(("is_terminal", "loops", "notices"), [(True, 2, 1), (True, 0, 0), (False, 1, 0)])
def test_a_terminal_is_told_once_of_compiling(is_terminal, loops, notices, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with telling_of_compiling():
        for _ in range(loops):
            njit(lambda: 1)()
    assert capsys.readouterr().err.count("only once") == notices
