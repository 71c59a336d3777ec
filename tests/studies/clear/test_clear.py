"""The comparison with CLEAR: its baseline, its verdicts, and its downloads."""

import numpy as np
import pandas as pd
import pytest

from exactcp_studies.claims import Verdict
from exactcp_studies.clear import summary
from exactcp_studies.clear.catalogue import CHECKSUMS, PUBLISHED, remote_files
from exactcp_studies.clear.trial import trials
from exactcp_studies.downloads import Unavailable, fetch


def pairs_with(ratios, coverage=0.95):
    """Return trials whose widths are these multiples of the best published ones."""
    ours = pd.MultiIndex.from_product([CHECKSUMS, range(10)], names=["table", "split"]).to_frame(index=False)
    ours = ours.assign(n=1000 * (ours.index // 10) - 500, coverage=coverage + 0.001 * (ours.split - 4.5), cpu_seconds=1)
    pairs = summary.beside_published(ours, pd.read_csv(PUBLISHED))
    return pairs.assign(width=pairs.published_width * pairs.table.map(ratios).fillna(0.8))


def test_the_baseline_is_one_variant_for_each_table():
    tables = summary.by_table(pairs_with({})).set_index("table")
    assert tables.variant[["ca_housing", "naval_propulsion", "miami_housing"]].tolist() == ["c", "a", "a"]
    assert tables.splits.drop("naval_propulsion").eq(10).all() and tables.splits["naval_propulsion"] == 9
    np.testing.assert_allclose(tables.ratio, 0.8)


@pytest.mark.parametrize(
    ("ratios", "coverage", "expected"),
    [
        ({}, 0.95, [True, True]),
        ({"sulfur": 1.16}, 0.95, [False, True]),
        ({"airfoil": 1.1, "concrete": 1.1}, 0.94, [False, False]),
    ],
)
def test_the_verdicts(ratios, coverage, expected):
    assert [claim.verdict == Verdict.CONFIRMED for claim in summary.claims(pairs_with(ratios, coverage))] == expected


def test_part_of_the_tables_gets_no_verdict():
    assert {claim.verdict for claim in summary.claims(pairs_with({})[:10])} == {Verdict.NOT_TESTED}


@pytest.mark.slow
def test_a_trial_tests_on_a_fifth():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 2))
    (trial,) = trials(pd.DataFrame(X), X[:, 0] + rng.normal(size=8000), 1, 0)
    assert trial["n"] == 6400
    assert trial["width"] == pytest.approx(2 * 1.96, rel=0.08)
    assert trial["coverage"] == pytest.approx(0.95, abs=0.025)


def test_a_changed_table_is_refused(tmp_path, monkeypatch):
    (folder := tmp_path / "clear" / "data_airfoil").mkdir(parents=True)
    (folder / "X.csv").write_text("a\n1\n")
    for name in "EXACTCP_DATA", "EXACTCP_CACHE":
        monkeypatch.setenv(name, str(tmp_path if name == "EXACTCP_DATA" else tmp_path / "cache"))
    with pytest.raises(Unavailable, match="wrong checksum"):
        fetch(remote_files("airfoil", [])[0])
    assert remote_files("airfoil", ["http://127.0.0.1/data/"])[1].urls == ["http://127.0.0.1/data/data_airfoil/y.csv"]
