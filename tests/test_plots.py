import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from exactcp.plots import plot_calibration, plot_intervals, plot_set_sizes


@pytest.fixture
def ax():
    return Figure().subplots()


def test_calibration_curve_steps_at_the_true_labels_p_values(ax):
    plot_calibration(["a", "b"], [[0.1, 0.9], [0.9, 0.5]], ["a", "b"], ax=ax)
    error_at = {round(epsilon, 3): error for epsilon, error in ax.lines[-1].get_xydata()}
    assert [error_at[epsilon] for epsilon in (0.095, 0.1, 0.495, 0.5)] == [0, 0.5, 0.5, 1]


def test_set_sizes_of_two_predictors_stand_side_by_side(ax):
    plot_set_sizes([[True, True], [True, False]], ax=ax)
    plot_set_sizes([[False, False], [True, False]], ax=ax)
    first, second = ax.containers
    assert first.datavalues.tolist() == [0, 0.5, 0.5]
    assert second.datavalues.tolist() == [0.5, 0.5]
    assert first[1].get_x() + first[1].get_width() == pytest.approx(second[1].get_x())
    assert second[1].get_x() == pytest.approx(1)


def test_intervals_mark_misses_and_run_off_the_axes_where_unbounded(ax):
    plot_intervals([[8, 10], [-np.inf, np.inf], [0, 1]], y=[7, 3, 0.5], ax=ax)
    covered, missed = ax.lines
    assert missed.get_xydata().tolist() == [[2, 7]]
    assert covered.get_xydata().tolist() == [[1, 3], [0, 0.5]]
    bottom, top = ax.get_ylim()
    assert (bottom, top) == (-0.5, 10.5)
    lower, upper = ax.collections[0].get_segments()[1][:, 1]
    assert -np.inf < lower < bottom and top < upper < np.inf


@pytest.mark.slow
@pytest.mark.parametrize("label", ["$5 to $10", r"$\nonsense$", "_private"])
@pytest.mark.parametrize(
    ("plot", "arguments"),
    [(plot_calibration, ([0], [[1, 0]])), (plot_set_sizes, ([[True]],)), (plot_intervals, ([[0, 1]],))],
)
def test_labels_are_drawn_as_typed(ax, plot, arguments, label):
    plot(*arguments, label=label, ax=ax)
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    assert f"{label}</text>" in svg.getvalue()


def test_without_axes_a_figure_is_made():
    from matplotlib import pyplot

    ax = plot_set_sizes([[True]])
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)
