from math import nan

import pandas as pd
import pytest

from exactcp_studies.benchmark.ratios import ratios, verdict


def times(threads, **seconds):
    rows = {"work": list(seconds), "seconds": list(seconds.values())}
    return pd.DataFrame({"data": "synthetic", "measure": "kde", "examples": 1000, "threads": threads, **rows})


@pytest.mark.parametrize(
    ("ratio", "must", "aim", "expected"),
    [
        (1.1, 1, 0.5, "MISSED"),
        (1, 1, 0.5, "met; aim missed"),
        (0.5, 1, 0.5, "aim met"),
        (0.7, 1, nan, "met"),
        (0.7, nan, 0.5, "aim missed"),
        (9, nan, nan, ""),
    ],
)
def test_verdicts(ratio, must, aim, expected):
    assert verdict(ratio, must, aim) == expected


@pytest.mark.parametrize(("threads", "verdicts"), [(1, []), (2, ["MISSED"]), (8, [""])])
def test_only_what_was_timed_is_judged_and_the_gain_only_on_two_threads(threads, verdicts):
    found = ratios(times(threads, fit=7, predict=3, plain_predict=2, threaded_fit=6, threaded_predict=2))
    assert found.ratio.tolist() == [1.5, 0.8][: len(found)]
    assert found.verdict.tolist() == ["met; aim missed", *verdicts]


def test_our_forest_is_set_against_the_papers_where_both_were_timed():
    ours = times(1, predict=3, row_in_batch=0.003, one_row=0.03).assign(measure="forest")
    papers = times(1, predict=12, tree_fits=24).assign(measure="random_forest")
    found = ratios(pd.concat([ours, papers])).query("against.str.contains('paper')")
    assert found.ratio.tolist() == pytest.approx([1 / 4000, 1 / 400])
    assert found.verdict.tolist() == ["met; aim missed", "MISSED"]
    assert ratios(ours).empty
