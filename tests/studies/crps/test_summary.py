"""The CRPS study's baseline, verdicts and figure."""

import numpy as np
import pandas as pd
import pytest

from exactcp_studies.claims import Verdict
from exactcp_studies.crps.catalogue import PUBLISHED
from exactcp_studies.crps.claims import claims
from exactcp_studies.crps.figure import crps_figure
from exactcp_studies.crps.summary import by_table, for_reading

THEIRS = pd.read_csv(PUBLISHED)
YES, NO, UNTESTED = Verdict.CONFIRMED, Verdict.NOT_CONFIRMED, Verdict.NOT_TESTED


def tables_with(ratio, gaps=None, splits=5):
    """Return results whose CRPS is this multiple of the best published one, but five times it on Digits."""
    rows = THEIRS.merge(pd.DataFrame({"split": range(splits)}), how="cross")
    best = rows[["tabpfn_2_5", "realtabpfn_2_5", "tabicl_v2"]].min(axis=1)
    crps = best * np.where(rows.table == "Digits", 5, ratio) * (1 + 0.1 * (rows.split - rows.split.mean()))
    linear = rows.linear_gauss_homo * (1 + rows.table.map(gaps or {}).fillna(0).astype(float))
    return by_table(rows[["table", "rows", "split"]].assign(crps=crps, linear_crps=linear), THEIRS)


def test_the_baseline_is_the_best_model_for_each_table_and_size():
    shown = for_reading(tables_with(1.2)).set_index(["Table", "Training rows"])
    assert shown["Best model"]["Kin8nm"].to_dict() == {"750": "TabICLv2", "3,750": "TabPFN-2.5"}
    assert set(shown.Ratio.drop("Digits", level="Table")) == {"1.20"}
    assert set(shown.Ratio["Digits"]) == {"5.00"}


@pytest.mark.parametrize(
    ("ratio", "gaps", "expected"),
    [
        (1.099, {"Pol": 0.039}, [YES, YES, YES]),
        (1.101, {"Pol": 0.041}, [NO, YES, NO]),
        (1.111, {"Digits": -0.041}, [NO, NO, NO]),
    ],
)
def test_the_verdicts(ratio, gaps, expected):
    assert [claim.verdict for claim in claims(tables_with(ratio, gaps))] == expected


def test_a_verdict_needs_all_of_its_tables_and_splits():
    def verdicts(tables):
        return [claim.verdict for claim in claims(tables)]

    assert verdicts(tables_with(1, splits=4)) == [UNTESTED] * 3
    assert verdicts(tables_with(1).query("table != 'Pol'")) == [UNTESTED] * 3
    assert verdicts(tables_with(1).query("rows == 1000")) == [YES, UNTESTED, UNTESTED]
    assert verdicts(tables_with(1).query("table != 'Digits'")) == [YES, YES, UNTESTED]


def test_the_figure_gives_the_value_of_a_ratio_beyond_its_edge():
    ratios, _ = crps_figure(tables_with(1.2)).axes
    assert [text.get_text() for text in ratios.texts] == ["5.00 →"] * 2
    assert ratios.get_yticklabels()[-1].get_text() == "Digits (not in the means)"
