"""The process that compiles the loops gives the same bits as one that finds them in the cache."""

import os
import subprocess
import sys

import numpy as np
import pytest

# A pilot's trees choose among near ties, so the last bit of a sum can move an interval.
PREDICT = """
import sys
import numpy as np
from exactcp import FullConformalRegressor

rng = np.random.default_rng(0)
X = rng.integers(4, size=(1050, 40)).astype(float)
y = np.exp(X[:, :5].mean(axis=1)) + X[:, 5] * rng.normal(size=len(X))
model = FullConformalRegressor(random_state=0).fit(X[:1000], y[:1000])
assert not model.ranked_.all()
np.save(sys.argv[1], model.predict_interval(X[1000:]))
"""


@pytest.mark.slow
def test_the_first_answer_is_that_of_later_processes(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, later = tmp_path / "first.npy", tmp_path / "later.npy"
    for answer in first, later:
        subprocess.run([sys.executable, "-c", PREDICT, answer], env=environment, check=True)
    assert np.isfinite(np.load(first)).all()
    np.testing.assert_array_equal(np.load(first), np.load(later))


KRIGE = """
import sys
import numpy as np
from exactcp._pilot.kriging import Points, krige
from exactcp._pilot.metric import Covariance
from exactcp._pilot.neighbours import Cells

points = np.random.default_rng(0).normal(size=(60, 12)) / 5
if sys.argv[1] == "after another":
    Cells(points).nearest(points, 3)
lists = np.tile(np.arange(36), (24, 1))
print(krige(Points.of(points), lists, points[36:], Covariance(0.9, 0.002))[0].tobytes().hex())
"""


@pytest.mark.slow
def test_kriging_gives_the_same_bits_whichever_loop_was_compiled_first(tmp_path):
    def weights(order):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / order)}
        return subprocess.check_output([sys.executable, "-c", KRIGE, order], env=environment)

    assert weights("first") == weights("after another") != b""
