"""The two sides of each ratio answer the same rows."""

import numpy as np
import pytest

from exactcp_studies.benchmark.workloads import Workload


@pytest.mark.slow
def test_both_sides_get_the_batchs_rows_alone_and_one_after_another():
    pytest.importorskip("lightgbm")
    from exactcp_studies.benchmark.answers import of_regressor

    sides = of_regressor(Workload("auto_residual", 300, features=0, test_rows=3, seed=0), "diamonds").sides
    ours = np.vstack([sides["one_row"]() for _ in range(3)])
    theirs = np.hstack([sides["boosting_row"]() for _ in range(3)])
    np.testing.assert_allclose(ours, sides["predict"]())
    np.testing.assert_allclose(theirs, sides["boosting_predict"]())
    assert len(np.unique(ours, axis=0)) == 3


@pytest.mark.slow
def test_a_threshold_that_is_not_the_pilots_is_refused(monkeypatch):
    pytest.importorskip("lightgbm")
    from exactcp_studies.benchmark import answers

    monkeypatch.setattr(answers, "pilot_threshold", lambda measure: 60)
    with pytest.raises(RuntimeError, match="does not begin at 60"):
        answers.at_pilot_threshold(Workload("auto_residual", 0, features=0, test_rows=2, seed=0), "diamonds")
