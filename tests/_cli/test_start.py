"""The command loads only what its answer needs."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from command import write
from exactcp._cli.start import _Postponed

PREDICT = """
import sys
from exactcp._cli import main

assert not main("predict train.csv new.csv --target y --cores 1 -o answers.csv".split())
print({"numpy.f2py", "scipy.stats", "sklearn.metrics", "sklearn.preprocessing"} & set(sys.modules))
"""
# SciPy has to load the module where scikit-learn takes it for loaded.
USE_STATISTICS = """
from exactcp._cli.start import import_scikit_learn

import_scikit_learn()
from sklearn.metrics import roc_auc_score
from sklearn.utils.fixes import _mode

print(_mode([1, 2, 2]).mode.item(), roc_auc_score([0, 1], [0.2, 0.7]))
"""


def printed_by(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.strip()


@pytest.mark.slow
@pytest.mark.parametrize(("task", "n_rows"), [("classes", 200), ("regression", 200), ("regression", 2200)])
def test_the_default_answer_needs_no_slow_import(task, n_rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=n_rows), "colour": rng.choice(["red", "blue"], n_rows)})
    y = rows["x"] + rng.normal(size=n_rows)
    write(train=rows.assign(y=y if task == "regression" else np.where(y > 0, "high", "low")), new=rows[:50])
    assert printed_by(PREDICT) == "set()"


@pytest.mark.slow
def test_what_was_put_off_loads_when_it_is_used():
    assert printed_by(USE_STATISTICS) == "2 1.0"


def test_a_name_that_scikit_learn_asks_for_at_once_is_the_real_one(monkeypatch):
    monkeypatch.delitem(sys.modules, "wsgiref.headers", raising=False)
    stand_in = _Postponed("wsgiref.headers")
    assert sys.modules["wsgiref.headers"] is stand_in
    from wsgiref.headers import Headers

    assert sys.modules["wsgiref.headers"] is sys.modules["wsgiref"].headers is not stand_in
    assert Headers is sys.modules["wsgiref.headers"].Headers is stand_in.Headers
