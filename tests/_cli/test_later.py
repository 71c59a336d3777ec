"""Later rows in `predict`, `fit` and `update`, and `exactcp forecast`."""

import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from exactcp import ConformalForecaster, load, save
from exactcp._cli import main
from exactcp._frames.ids import hashed_ids
from exactcp.measures import RidgeResidual

RIDGE = "--measure ridge_residual"
FIT = f"--target y {RIDGE}"
pytestmark = pytest.mark.slow


def stores(n_stores=3, n_weeks=66):
    rng, n_rows = np.random.default_rng(0), n_stores * n_weeks
    store = np.tile(np.arange(n_stores), n_weeks)
    offer = rng.choice(["none", "half"], n_rows)
    y = 50 * (1 + store) + 5 * (offer == "half") + np.arange(n_rows) / n_stores + rng.normal(size=n_rows)
    week = pd.date_range("2021-01-03", periods=n_weeks, freq="W").repeat(n_stores)
    return pd.DataFrame({"offer": offer, "store": 101 + store, "week": week, "y": y.round(2)})


TRAIN, MORE, NEW = stores()[:180], stores()[180:189], stores()[189:]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Write the tables, run the command, and return what it wrote and what it said."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0, **tables):
        for name, table in tables.items():
            table.to_csv(f"{name}.csv", index=False)
        try:
            assert main(shlex.split(command)) == status
        except SystemExit as stop:
            assert stop.code == status
        out, said = capsys.readouterr()
        return (pd.read_csv(io.StringIO(out), float_precision="round_trip") if out else None), said

    return run


def n_covered(answers, table):
    return int(table.y.reset_index(drop=True).between(answers.lower, answers.upper).sum())


def test_later_rows_get_the_forecasters_answers_with_every_option(run):
    options = "--param rho=2 --log-target --target-range 1, --group offer --quantiles 0.2 --level 0.7 --seed 3"
    out, said = run(f"predict train.csv new.csv {FIT} {options} --horizon 6 --keep week", train=TRAIN, new=NEW)
    settings = {"target_transform": "log", "target_range": (1, None), "random_state": 3}
    forecaster = ConformalForecaster("week", "store", 6, RidgeResidual(rho=2), **settings)
    forecaster.fit(TRAIN.drop(columns="y"), TRAIN.y, groups=TRAIN.offer)
    expected = forecaster.predict_frame(NEW, 0.7, quantiles=[0.2], groups=NEW.offer).reset_index(drop=True)
    pd.testing.assert_frame_equal(out.drop(columns="week"), expected)
    assert "9 row(s) are later than the training rows, which end at 2022-02-20 in 'week'" in said
    assert "up to 6 step(s) ahead: 3 series by 'store'" in said and "not exact" in said


def test_no_answer_depends_on_the_other_rows_and_earlier_ones_get_the_plain_answer(run):
    mixed = pd.concat([NEW, TRAIN[-9:].assign(offer="half"), NEW[:1].assign(week=pd.NaT)]).reset_index(drop=True)
    mixed = mixed.sample(frac=1, random_state=0)
    together, said = run(f"predict train.csv new.csv {FIT}", train=TRAIN, new=mixed)
    together = together.set_axis(mixed.index).sort_index()
    assert "10 row(s) are not later than the training rows in 'week'. They are not forecast" in said
    pd.testing.assert_frame_equal(run(f"predict train.csv new.csv {FIT}", new=NEW[:2])[0], together[:2])
    earlier, said = run(f"predict train.csv new.csv {FIT}", new=mixed.sort_index()[9:])
    np.testing.assert_allclose(earlier, together[9:])
    assert "forecast" not in said
    run(f"fit train.csv {FIT} -o model")
    np.testing.assert_allclose(
        earlier[:9][["lower", "upper"]], load("model").predict_interval(mixed.sort_index()[9:18])
    )


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("--group offer", {}),
        ("--time WEEK --series Store --ignore week --ignore store", {}),
        ("--keep week --keep store --ignore offer", {}),
        ("--time week", {"store": "store_id"}),
    ],
)
def test_a_saved_model_forecasts_as_its_tables_do_and_reports_what_it_wrote(run, options, names):
    n_stores = 21 if names else 3
    table = stores(n_stores, 36).rename(columns=names)
    train, more, new = table[: 30 * n_stores], table[30 * n_stores : 33 * n_stores], table[33 * n_stores :]
    learning = f"{FIT} --level 0.6 {options}"
    run(f"fit train.csv {learning} -o model", train=train)
    written, said = run("predict model more.csv", more=more)
    assert f"{n_stores} series by" in said
    pd.testing.assert_frame_equal(written, run(f"predict train.csv more.csv {learning}")[0])

    said = run("update model more.csv")[1]
    assert f"the forecasts at level 0.6 covered {n_covered(written, more)} of {len(more)} added" in said
    # Another horizon must pass over the forecaster that --time has stored.
    for horizon in ["", "--horizon 4"] if "--series" in options else [""]:
        direct = run(f"predict both.csv new.csv {learning} {horizon}", both=pd.concat([train, more]), new=new)[0]
        pd.testing.assert_frame_equal(run(f"predict model new.csv {horizon}")[0], direct)


def test_python_may_forget_rows_of_a_model_with_a_time_or_add_some(run):
    table = TRAIN.assign(store=TRAIN.store.map({101: "Ely", 102: "Ayr", 103: "Atlantis"}))
    rest, new = table[table.store != "Atlantis"], NEW[:1].assign(store="Ely")
    learning = f"{FIT} --time week --ignore week --series store --ignore store"
    run(f"fit train.csv {learning} -o model", train=table)
    gone = hashed_ids(pd.Series(["Atlantis"]))
    assert b"Atlantis" not in Path("model").read_bytes() and gone.tobytes() in Path("model").read_bytes()
    save(load("model").forget(np.flatnonzero(table.store == "Atlantis")), "model")
    assert not any(trace in Path("model").read_bytes() for trace in (gone.tobytes(), b"%.0f" % gone[0]))
    direct = run(f"predict rest.csv new.csv {learning}", rest=rest, new=new)[0]
    pd.testing.assert_frame_equal(run("predict model new.csv")[0], direct)

    run(f"fit train.csv {FIT} --time week -o model", train=TRAIN)
    save(load("model").partial_fit(MORE, MORE.y), "model")
    direct = run(f"predict both.csv new.csv {FIT}", both=pd.concat([TRAIN, MORE]), new=NEW)[0]
    pd.testing.assert_frame_equal(run("predict model new.csv")[0], direct)


@pytest.mark.parametrize(
    ("name", "times", "options", "following"),
    [
        ("month", pd.period_range("2010-01", periods=63, freq="M").astype(str), "", "2015-01-01"),
        ("Year", np.arange(1950, 2013), "", 2010),
        ("t", np.arange(63), "--time t", 60),
        ("at", pd.date_range("2024-01-01", periods=63, freq="h"), "--time at --ignore at", "2024-01-03 12:00:00"),
    ],
)
def test_a_table_of_just_a_time_and_a_target(run, name, times, options, following):
    table = pd.DataFrame({name: times, "y": 3 * np.arange(63) + np.random.default_rng(0).normal(size=63)})
    asking = f"{FIT} --horizon 3 {options}"
    predicted, said = run(f"predict train.csv new.csv {asking}", train=table[:60], new=table[60:][[name]])
    assert "one series" in said and np.abs(predicted.prediction - table.y[60:].to_numpy()).max() < 10
    forecast = run(f"forecast train.csv {asking}")[0]
    assert forecast[name][0] == following
    pd.testing.assert_frame_equal(forecast.drop(columns=name), predicted)


def test_the_dates_that_pandas_stored_as_an_index_are_the_time(run):
    TRAIN.set_index("week").to_parquet("train.parquet")
    assert "3 series by 'store'" in run(f"predict train.parquet new.csv {FIT}", new=NEW)[1]


@pytest.mark.parametrize(
    ("train", "new", "options", "reason"),
    [
        (TRAIN, NEW, "--ignore week", None),
        (TRAIN.assign(week=TRAIN.week.mask(TRAIN.index < 2)), NEW, "", "not forecast, since 'week' has 2 gap(s)"),
        (TRAIN.assign(week=TRAIN.week.mask(TRAIN.index < 2)), NEW, "--keep week", "since 'week' has 2 gap(s)"),
        (
            TRAIN.assign(year=TRAIN.week.dt.year, week=TRAIN.week.mask(TRAIN.index < 2)),
            NEW.assign(year=2022),
            "",
            "not forecast, since 'week' has 2 gap(s)",
        ),
        (TRAIN, NEW.drop(columns="week"), "--time week --ignore week", "new.csv has no column 'week'"),
        (TRAIN, TRAIN[:4], "--time week", "4 row(s) are not later than the training rows"),
    ],
)
def test_rows_that_are_not_forecast_are_told_why(run, train, new, options, reason):
    said = run(f"predict train.csv new.csv {FIT} {options}", train=train, new=new)[1]
    assert "backtested" not in said
    assert "forecast" not in said if reason is None else reason in said


def test_an_update_says_where_forecasts_start_or_that_a_gap_has_ended_them(run):
    run(f"fit train.csv {FIT} --series store -o model", train=TRAIN[:30])
    assert "later than 2021-03-14 in 'week' will be forecast" in run("update model more.csv", more=TRAIN[30:33])[1]
    assert (
        "will not be forecast, since 'week' has 1 gap"
        in run("update model more.csv", more=NEW[:1].assign(week=None))[1]
    )


def test_a_history_that_tests_too_few_rows_gives_no_bounds_and_names_the_way_out(run):
    table = TRAIN[:162].assign(week=TRAIN.week.dt.year).rename(columns={"week": "year"})
    out, said = run(f"predict train.csv new.csv {FIT}", train=table, new=table[:2].assign(year=[2022, 2023]))
    assert np.isinf(out.upper).tolist() == [False, True] and "fit with --ignore 'year'" in said
    out, _ = run(f"predict train.csv new.csv {FIT}", train=table.assign(year=np.repeat([2021, 2022], 81)))
    assert np.isfinite(out.upper).all()


def test_weights_and_selections_leave_later_rows_alone(run):
    earlier = TRAIN[::4]
    forecasts = run(f"predict train.csv new.csv {FIT}", train=TRAIN, new=NEW)[0]
    for option, remark in ("--shift", "does not weigh"), ("--above 60", "cannot be selected"):
        both, said = run(f"predict train.csv new.csv {FIT} {option}", new=pd.concat([earlier, NEW]))
        alone = run(f"predict train.csv new.csv {FIT} {option}", new=earlier)[0]
        pd.testing.assert_frame_equal(both[: len(earlier)], alone)
        np.testing.assert_allclose(both[len(earlier) :][list(forecasts)], forecasts)
        assert remark in said
    assert alone.selected.any() and not both.selected[len(earlier) :].any()


def test_an_update_reports_the_sets_that_a_stream_wrote_for_known_and_new_ids(run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": np.arange(160), "client": np.arange(160) // 4, "x": rng.normal(size=160).round(3)})
    table["y"] = np.where(table.x + rng.normal(size=160) / 2 > (table.day > 120), "up", "down")
    more = table[118:].assign(y=lambda more: more.y.mask(more.day == 150, "flat"))
    run("fit train.csv --target y --measure knn --time day --ignore client -o model", train=table[:118])
    written, said = run("predict model more.csv", more=more)
    pd.testing.assert_frame_equal(written, load("model").predict_frame(more).reset_index(drop=True))
    assert "known and new values of 'client' alike" in said

    hits = [label in text for label, text in zip(more.y, written.set, strict=True)]
    said = run("update model more.csv")[1]
    assert f"the sets at level 0.9 covered {sum(hits)} of 42 added" in said and not re.search(r"level 1\.\d", said)
    assert load("model").covered_[-42:].tolist() == hits


def test_forecast_writes_each_series_with_the_columns_that_are_known_ahead(run):
    table = TRAIN.assign(store=TRAIN.store.map({101: "=1+1", 102: "<b>Ayr", 103: "Ely"}), big=TRAIN.store > 101)
    asking = f"{FIT} --horizon 2 --quantiles 0.5 --group big --level 0.8"
    out, said = run(f"forecast train.csv {asking} --report page.html", train=table)
    assert list(out) == ["store", "week", "prediction", "lower", "upper", "q_0.5"]
    assert sorted(zip(out.store, out.week, strict=True)) == [
        (store, week) for store in ("'=1+1", "<b>Ayr", "Ely") for week in ("2022-02-27", "2022-03-06")
    ]
    assert "'offer'" in said.partition("not known ahead")[2] and "'big'" not in said.partition("not known ahead")[2]
    page = Path("page.html").read_text("utf-8")
    assert "&lt;b&gt;Ayr" in page and "<b>Ayr" not in page

    future = out[["store", "week"]].assign(store=out.store.str.lstrip("'"), big=out.store != "'=1+1")
    predicted = run(f"predict train.csv new.csv {asking} --ignore offer", new=future)[0]
    pd.testing.assert_frame_equal(out.drop(columns=["store", "week"]), predicted)


def test_forecast_names_a_series_that_is_no_feature_in_one_spelling(run):
    table = stores(21, 20).rename(columns={"store": "store_id"}).astype({"store_id": str})
    table.loc[table.index[-21:], "store_id"] += ".0"
    out = run(f"forecast train.csv {FIT} --horizon 1", train=table)[0].sort_values("store_id")
    assert out.store_id.tolist() == list(range(101, 122)) and out.prediction.is_monotonic_increasing


def test_forecast_tells_apart_series_with_a_gap_or_a_stray_byte_for_a_name(run):
    table = TRAIN[:90].assign(store=TRAIN.store.map({101: None, 102: "Ely", 103: "Ely\0x"}))
    table.to_parquet("train.parquet")
    assert run(f"forecast train.parquet {FIT} --horizon 1")[0].prediction.diff()[1:].between(40, 60).all()


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("forecast train.csv", 2, "--horizon"),
        ("forecast train.csv --horizon 0", 2, "from 1 to 100,000"),
        ("forecast train.csv --horizon 99999999999", 2, "from 1 to 100,000"),
        ("forecast train.csv --horizon 90000 --series store --series y2", 1, "the limit is 1,000,000"),
        ("forecast train.csv --horizon 2 --ignore week", 1, "no column of dates or years was found"),
        (
            "forecast train.csv --horizon 2 --ignore week --ignore store --ignore offer --ignore y2",
            1,
            "the --time option",
        ),
        ("forecast office.csv --horizon 2", 1, "only weekdays or hours at which the table never has a row"),
        ("forecast gappy.csv --horizon 2", 1, "'week' has 1 gap(s)"),
        ("forecast train.csv --horizon 2 --group offer", 1, "--group changes within a series"),
        ("forecast train.csv --horizon 2 --series week", 1, "is the time"),
        ("forecast train.csv --horizon 2 --series y", 1, "target cannot be"),
        ("forecast train.csv --horizon 2 --series lower", 1, "a column 'lower' of its own"),
        ("predict train.csv new.csv --series store --ignore week", 1, "A forecast needs a time"),
        ("predict train.csv new.csv --series store --task classification", 1, "--series is for regression"),
        ("predict train.csv new.csv --above 3", 1, "all rows of new.csv are later in 'week'"),
        ("predict train.csv bare.csv --series store --ignore store", 1, "lacks 'store', which names the series"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(run, command, status, message):
    train, new = (table.assign(y2=table.index % 7, lower=table.store) for table in (TRAIN, NEW))
    gappy = train.assign(week=train.week.mask(train.index == 5))
    if "--series lower" not in command:
        train = train.drop(columns="lower")
    tables = {"train": train, "new": new, "gappy": gappy, "bare": new.drop(columns="store")}
    tables["office"] = pd.DataFrame(
        {"at": pd.date_range("2024-01-01", periods=160, freq="bh"), "y": np.arange(160) % 3}
    )
    assert message in run(f"{command} {FIT} -o out.csv", status, **tables)[1]
    assert not Path("out.csv").exists()


def test_a_series_that_lags_behind_is_forecast_from_its_own_end(run):
    out, said = run(f"predict train.csv new.csv {FIT}", train=TRAIN[:-2], new=TRAIN[-3:])
    assert "2 row(s) are later than the training rows" in said
    assert "1 row(s) are not later" in said
    assert n_covered(out[1:].reset_index(), TRAIN[-2:]) == 2


def test_a_mistyped_last_date_is_named(run):
    one_store = TRAIN[TRAIN.store == 101]
    train = one_store.assign(week=one_store.week.where(one_store.index != 30, pd.Timestamp("2202-03-14")))
    _, said = run(f"predict train.csv new.csv {FIT}", train=train, new=NEW[:1])
    assert "2202-03-14 in 'week' lies far after all other training rows" in said
