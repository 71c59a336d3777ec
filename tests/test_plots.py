import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from exactcp import ConformalForecaster
from exactcp.measures import RidgeResidual
from exactcp.plots import plot_calibration, plot_forecast, plot_intervals, plot_set_sizes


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


def fitted(X, **settings):
    y = 50 + np.random.default_rng(0).normal(size=len(X))
    return ConformalForecaster(measure=RidgeResidual(), random_state=0, **settings).fit(X, y), y


@pytest.fixture(scope="module")
def shops():
    days = pd.date_range("2024-01-01", periods=120)
    X = pd.DataFrame({"$day^$": days.repeat(2), "shop": ["$\\a$", "b"] * 120})
    return fitted(X.iloc[::-1], horizon=5)


def lines_of(ax):
    ax.figure.savefig(io.BytesIO(), format="png")
    return {line.get_label(): line for line in ax.lines}


def test_a_forecast_follows_the_recent_history_of_its_series(ax, shops):
    forecaster, y = shops
    rows = forecaster.next_rows(5)
    plot_forecast(forecaster, rows.iloc[::-1], 0.8, series="$\\a$", ax=ax)
    answers, lines = forecaster.predict_frame(rows[rows.shop == "$\\a$"], 0.8), lines_of(ax)
    assert lines["history"].get_ydata().tolist() == y[::-2][-48:].tolist()
    assert lines["forecast"].get_xdata().tolist() == date2num(pd.date_range("2024-04-30", periods=5)).tolist()
    assert lines["forecast"].get_ydata() == pytest.approx(answers.prediction)
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert np.unique(band) == pytest.approx(np.unique([answers.lower, answers.upper]))
    assert (ax.get_title(), ax.get_xlabel()) == (r"shop: \$\a\$", r"\$day^\$")


def test_the_first_series_is_drawn_up_to_the_horizon_by_default(ax, shops):
    plot_forecast(shops[0], ax=ax)
    assert ax.get_title() == "shop: b" and len(lines_of(ax)["forecast"].get_xdata()) == shops[0].horizon_


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_new_series_has_no_history_and_one_row_is_a_point(ax, shops):
    plot_forecast(shops[0], [{"$day^$": "2024-05-02", "shop": "new"}], ax=ax)
    lines = lines_of(ax)
    assert list(lines) == ["forecast"] and lines["forecast"].get_marker() == "."
    assert lines["forecast"].get_xdata().tolist() == [date2num(np.datetime64("2024-05-02"))]


def test_infinite_intervals_run_off_the_axes_and_years_stay_whole(ax):
    forecaster, y = fitted(pd.DataFrame({"year": range(2015, 2021)}), target_range=(None, None))
    with pytest.warns(UserWarning, match="infinite"):
        plot_forecast(forecaster, pd.DataFrame({"year": [2021, 2022]}), ax=ax)
    band, (bottom, top) = ax.collections[0].get_paths()[0].vertices[:, 1], ax.get_ylim()
    assert -np.inf < band.min() < bottom < y.min() and y.max() < top < band.max() < np.inf
    assert lines_of(ax) and "2020" in [label.get_text() for label in ax.get_xticklabels()]


def test_a_log_is_drawn_as_points_on_its_own_clock(ax):
    days = pd.date_range("2024-01-01", periods=65, tz="Asia/Tokyo").repeat(4)
    X = pd.DataFrame({"day": days, "area": np.random.default_rng(1).normal(size=260)})
    forecaster, _ = fitted(X[:240])
    lines = lines_of(plot_forecast(forecaster, X[240:], ax=ax))
    assert {line.get_linestyle() for line in lines.values()} == {"None"}
    assert lines["forecast"].get_xdata()[0] == lines["history"].get_xdata()[-1] + 1
    assert len(ax.collections[0].get_segments()) == 20
    with pytest.raises(ValueError, match="needs their values of 'area'"):
        plot_forecast(forecaster, ax=ax)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"series": "c"}, "No row to forecast is of the series 'c'"),
        ({"series": ("b", 1)}, "a value for each"),
        ({"X": []}, "no rows"),
        ({"X": [{"shop": "b"}]}, "lacks '.day"),
    ],
)
def test_a_forecast_that_cannot_be_drawn(ax, shops, options, message):
    with pytest.raises(ValueError, match=message):
        plot_forecast(shops[0], ax=ax, **options)
