import numpy as np
import pandas as pd
import pytest

from exactcp_studies.bootstrap.figure import samples_figure
from exactcp_studies.bootstrap.simulation import simulate
from exactcp_studies.bootstrap.summary import far_fewer_samples, for_reading, summarise


@pytest.mark.slow
def test_the_simulation_meets_the_closed_form_closely_enough_to_show_a_count_off_by_one():
    summary = summarise(simulate([2, 10], [100], repetitions=600, seed=0))
    assert (4 * summary["standard_error"] < 1).all()
    assert (abs(summary["mean_samples"] - summary["expected_samples"]) < 4 * summary["standard_error"]).all()


def test_a_count_depends_on_the_seed_and_not_on_the_rest_of_the_grid():
    alone = simulate([5], [100], repetitions=8, seed=1)
    grid = simulate([2, 5], [50, 100], repetitions=9, seed=1)
    pd.testing.assert_frame_equal(grid.merge(alone[["ensemble_size", "n", "repetition"]]), alone)
    assert not simulate([5], [100], repetitions=8, seed=2).equals(alone)


def test_the_claim_fails_where_n_is_too_small_for_a_saving():
    assert far_fewer_samples(summarise(simulate([10], [1000], 3, seed=0))).verdict == "confirmed"
    claim = far_fewer_samples(summarise(simulate([10], [5, 1000], 3, seed=0)))
    assert claim.verdict == "not confirmed"
    assert "n = 5," in claim.ours


def test_the_figure_and_the_table_show_both_values():
    counts = simulate([2, 10], [100], repetitions=3, seed=0)
    summary = summarise(counts)
    closed_form, simulated = samples_figure(counts).axes[0].lines[:2]
    np.testing.assert_allclose(closed_form.get_ydata(), summary["expected_samples"])
    np.testing.assert_allclose(simulated.get_ydata().astype(float), summary["mean_samples"])
    assert for_reading(summary).loc[0, "n = 100"] == f"{summary['mean_samples'][0]:.1f} (17.0)"
