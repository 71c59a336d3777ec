"""Rows of known and of new ids each get the level, however and whenever the ids repeat."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cases import each, full
from exactcp import load, save
from exactcp._cli import main
from exactcp._estimators.ids import Among
from exactcp._frames.ids import count_mates
from exactcp.measures import KNN, AutoResidual

RIDGE = "--measure ridge_residual"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, **tables):
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    assert main(command.split()) == 0
    return pd.read_csv("out.csv") if "out.csv" in command else None


def orders(rng, n, share, n_regulars, noise):
    """Independent orders. A `share` are of regular customers, whose noise is `noise` times that of the others."""
    is_regular, x = rng.random(n) < share, rng.normal(size=n)
    ids = np.where(is_regular, rng.integers(n_regulars, size=n), rng.integers(10**4, 10**9, n))
    y = 2 * x + np.where(is_regular, noise, 1) * rng.normal(size=n)
    return pd.DataFrame({"customer_id": [f"C{each}" for each in ids], "x": x, "y": y})


def covered(new, out):
    return ((out.lower <= new.y.to_numpy()) & (new.y.to_numpy() <= out.upper)).to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize(("share", "n_regulars", "noise"), [(0.3, 12, 4), (0.75, 120, 0.2), (0.5, 200, 4)])
def test_independent_rows_of_known_and_of_new_ids_each_get_the_level(share, n_regulars, noise):
    rng, known, new, without_ids = np.random.default_rng(0), [], [], []
    for _ in range(12):
        old, now = (orders(rng, n, share, n_regulars, noise) for n in (600, 400))
        command = f"predict old.csv new.csv --target y {RIDGE} --ignore customer_id -o out.csv"
        hits, is_known = covered(now, run(command, old=old, new=now)), now.customer_id.isin(old.customer_id)
        known.append(hits[is_known].mean())
        new.append(hits[~is_known].mean())
        without_ids.append(covered(now, run(command, new=now[["x"]])).mean())
    assert 0.875 < np.mean(known) < 0.925 and 0.875 < np.mean(new) < 0.95 and np.mean(without_ids) > 0.875


@pytest.mark.slow
def test_sets_and_quantiles_of_new_ids_allow_for_the_rows_that_are_alone():
    rng, in_set, below = np.random.default_rng(0), [], []
    for _ in range(10):
        old, now = orders(rng, 900, 0.8, 200, 0.1), orders(rng, 300, 0, 1, 1)
        out = run(f"predict old.csv new.csv --target y {RIDGE} --quantiles 0.1 -o out.csv", old=old, new=now)
        below.append((now.y < out["q_0.1"]).mean())
        out = run("predict old.csv new.csv --target y --measure lssvm -o out.csv", old=old.assign(y=old.y > 0))
        in_set.append(np.mean([str(label) in text for label, text in zip(now.y > 0, out.set, strict=True)]))
        assert (out[["p_False", "p_True"]].idxmax(axis=1) == "p_" + out.prediction.astype(str)).mean() > 0.95
    assert np.mean(in_set) > 0.875 and np.mean(below) < 0.125


def test_the_error_bound_holds_among_the_rows_of_a_bag_that_share_an_id():
    rng = np.random.default_rng(0)
    ids = np.concatenate([np.arange(10).repeat(2), np.arange(10, 14).repeat(3), np.arange(14, 40)]) * 1.0
    X, y, p = rng.normal(size=(len(ids), 2)), rng.integers(2, size=len(ids)), []
    for row in range(32):
        others, model = np.delete(ids, row), full(KNN(2)).fit(np.delete(X, row, 0), np.delete(y, row))
        row_weight = 2 if count_mates(ids[[row]], others)[0] == 1 else 1
        ranking = Among(model, count_mates(others, others) > 1, row_weight).at(0.9)
        p.append(ranking.predict_p(X[[row]])[0, y[row]])
    assert min(p) < 0.1 and all(np.mean(np.array(p) <= each_p) <= each_p + 1e-12 for each_p in p)


def test_a_group_with_too_few_shared_rows_ranks_them_all():
    rng = np.random.default_rng(0)
    X, y, groups = rng.normal(size=(900, 2)), rng.normal(size=900), np.arange(900) < 300
    model, chosen = full(AutoResidual(), random_state=0).fit(X, y, groups), (np.abs(y) > 1) & ~groups
    found, plain = (
        each.predict_interval(X[:2] + 1, groups=[True, False]) for each in (Among(model, chosen).at(0.9), model)
    )
    assert np.array_equal(found[0], plain[0]) and np.ptp(found[1]) > np.ptp(plain[1])


@pytest.mark.slow
@pytest.mark.parametrize(("share", "n_regulars", "lift"), [(0.3, 12, -3), (0.75, 150, 3)])
def test_a_selection_keeps_its_rate(share, n_regulars, lift):
    """Regular customers buy more or less than the others, which no feature shows."""
    rng, shares, counts = np.random.default_rng(0), [], []
    for _ in range(15):
        old, now = (orders(rng, n, share, n_regulars, 1) for n in (700, 300))
        for table in old, now:
            table["y"] += lift * (table.customer_id.str.len() < 5)
        now = now[now.customer_id.isin(old.customer_id) | ~now.customer_id.duplicated(keep=False)]
        options = f"{RIDGE} --ignore customer_id --above 1 --false-discovery-rate 0.3"
        chosen = run(f"predict old.csv new.csv --target y {options} -o out.csv", old=old, new=now).selected.to_numpy()
        is_known = now.customer_id.isin(old.customer_id).to_numpy()
        parts = [chosen & is_known, chosen & ~is_known]
        shares.append([(now.y[part] <= 1).sum() / max(part.sum(), 1) for part in parts])
        counts.append([is_known.mean(), 1 - is_known.mean(), chosen.sum()])
    *allowed, n_chosen = np.mean(counts, axis=0)
    assert n_chosen > 20 and (np.mean(shares, axis=0) < 0.3 * np.array(allowed) + 0.03).all()


def months(n_months):
    """Each month has a row for each of 200 people, who live in 12 towns."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"customer_id": [f"C{n:03}" for n in range(200)], "x": rng.normal(size=200).round(4)})
    own = people.x + 3 * rng.normal(size=200)
    return [people.assign(y=(own + 0.1 * rng.normal(size=200)).round(3), month=month) for month in range(n_months)]


@pytest.mark.slow
@each(
    "options",
    [
        "--measure knn_residual",
        "--measure knn_residual --use customer_id",
        f"--time month {RIDGE}",
        "--keep customer_id",
    ],
)
@each("has_towns", [False, True])
def test_ids_that_first_repeat_in_an_update_give_what_one_fit_does(options, has_towns, capsys):
    tables = [table.assign(town_id=table.index % 12) if has_towns else table for table in months(3)]
    first, *later = [table[:100].sample(frac=1, random_state=0) for table in tables]
    first.loc[first.index[:50], "month"] = -1
    run(f"fit old.csv --target y {options} -o updated.exactcp", old=first)
    for more in later:
        run("update updated.exactcp more.csv", more=more)
    assert "now share values of 'customer_id'" in capsys.readouterr().err
    run(f"fit old.csv --target y {options} -o whole.exactcp", old=pd.concat([first, *later]))
    new = tables[0][100:]
    updated, whole = (run(f"predict {name}.exactcp new.csv -o out.csv", new=new) for name in ("updated", "whole"))
    pd.testing.assert_frame_equal(updated, whole)
    assert covered(new, updated).mean() > 0.8


def test_the_file_holds_no_text_of_an_id_that_is_no_feature():
    run(f"fit old.csv --target y {RIDGE} --ignore customer_id -o model", old=pd.concat(months(2)))
    assert b"c007" not in Path("model").read_bytes().lower()


def test_rows_whose_ids_were_not_read_do_not_serve_new_ids(capsys):
    tables = [table.drop(columns="month") for table in months(4)]
    run(f"fit old.csv --target y {RIDGE} -o model", old=tables[0][:100])
    save(load("model").partial_fit(tables[1][:100], tables[1].y[:100]), "model")
    run("update model more.csv", more=tables[2][:100].drop(columns="customer_id"))
    run("update model more.csv", more=tables[3][:100])
    assert "200 rows were learnt without that id" in capsys.readouterr().err
    run(f"fit old.csv --target y {RIDGE} -o read", old=pd.concat([tables[0][:100], tables[3][:100]]))
    found, expected = (run(f"predict {name} new.csv -o out.csv", new=tables[0][100:]) for name in ("model", "read"))
    pd.testing.assert_frame_equal(found, expected)
