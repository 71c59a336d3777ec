"""The manual's script for Dask, run as a user would: on two worker processes, which listen on this machine only."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from exactcp import FullConformalClassifier, FullConformalRegressor, load, save

RECIPES = Path(__file__).parents[1] / "docs" / "recipes.md"
CALL = "model.predict_frame(rows)"
# Each worker runs this as it starts. It notes the process whenever a model is unpickled.
COUNTING = """
import os
from exactcp import {kind} as Estimator

def dask_setup(worker):
    restore = Estimator.__setstate__

    def noting(self, state):
        with open("unpickled.txt", "a") as notes:
            print(os.getpid(), file=notes)
        restore(self, state)

    Estimator.__setstate__ = noting
"""
N_FILES, FILE_ROWS = 8, 10


def patients(n, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": rng.normal(size=n),
            "dose": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "ward": rng.choice(["a", "b", None], n),
            "site": pd.Categorical(rng.choice(["north", "south"], n)),
            "weight": rng.lognormal(size=n),
        }
    )
    return rows, rows["age"] + (rows["ward"] == "a") + rng.normal(size=n)


def write_awkward_files(folder):
    """The first file has no rows, the second has columns that are all gaps, and the third has a new category alone."""
    rows, _ = patients(N_FILES * FILE_ROWS, seed=1)
    rows["id"] = [f"patient {number:03}" for number in rows.index]
    rows.loc[: FILE_ROWS - 1, ["dose", "ward"]] = None
    rows.loc[FILE_ROWS : 2 * FILE_ROWS - 1, "ward"] = "c"
    table = pa.Table.from_pandas(rows)
    parts = [table[:0], *(table.slice(number * FILE_ROWS, FILE_ROWS) for number in range(N_FILES))]
    folder.mkdir()
    for number, part in enumerate(parts):
        pyarrow.parquet.write_table(part, folder / f"{number}.parquet")
    return rows.set_index("id")


def a_regressor():
    """It is large enough for a pilot, and the script runs as it is printed."""
    return FullConformalRegressor(random_state=0).fit(*patients(400, seed=0)), CALL


def a_classifier_with_options():
    X, y = patients(80, seed=0)
    model = FullConformalClassifier(random_state=0)
    model.fit(X[["age", "dose", "ward"]], np.where(y > 0, "ill", "well"), groups=X["site"], weights=X["weight"])
    return model, 'model.predict_frame(rows, explain=True, groups=rows["site"], weights=rows["weight"])'


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*categories that no example has", "ignore:Some rows outweigh")
@pytest.mark.parametrize("case", [a_regressor, a_classifier_with_options])
def test_two_workers_get_the_model_once_and_answer_as_one_process(case, tmp_path):
    pytest.importorskip("dask.distributed")
    model, call = case()
    save(model, tmp_path / "diabetes.exactcp")
    rows = write_awkward_files(tmp_path / "patients")
    expected = eval(call, {"model": load(tmp_path / "diabetes.exactcp"), "rows": rows})

    (script,) = re.findall(r"^```py\n(import dask.*?)^```", RECIPES.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    (tmp_path / "score.py").write_text(script.replace(CALL, call))
    (tmp_path / "counting.py").write_text(COUNTING.format(kind=type(model).__name__))
    environment = os.environ | {"DASK_DISTRIBUTED__WORKER__PRELOAD": "['counting.py']"}
    subprocess.run([sys.executable, "score.py"], cwd=tmp_path, env=environment, check=True, timeout=300)

    found = pd.read_parquet(tmp_path / "answers").sort_index()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_index_type=False, rtol=1e-9, atol=1e-9)
    by_process = Counter((tmp_path / "unpickled.txt").read_text().split())
    assert list(by_process.values()) == [1, 1]
