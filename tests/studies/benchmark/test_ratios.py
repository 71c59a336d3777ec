import pandas as pd
import pytest

from exactcp_studies.benchmark.ratios import ratios
from exactcp_studies.benchmark.stored import Stored
from exactcp_studies.benchmark.tables import ratio_table

CASE = {"data": "synthetic", "examples": 1000, "test_rows": 10}


def times(measure, threads=1, **seconds):
    rows = [
        {**CASE, "measure": measure, "threads": threads, "work": work, "round": number, "seconds": spent}
        for work, turns in seconds.items()
        for number, spent in enumerate(turns)
    ]
    return pd.DataFrame(rows).assign(cpu_seconds=lambda table: table.seconds)


def test_a_slow_spell_that_falls_on_both_sides_leaves_the_range_narrow():
    (found,) = ratios(times("kde", predict=[1, 10, 3], plain_predict=[2, 20, 5])).itertuples()
    assert (found.ratio, found.lowest, found.highest, found.rounds) == (0.6, 0.5, 0.6, 3)


@pytest.mark.slow
def test_only_the_rounds_that_have_every_side_count():
    taken = times("kde", 2, fit=[7], predict=[3, 9], threaded_fit=[6, 1], threaded_predict=[2, 1])
    values, shown, _ = ratio_table(taken)
    assert (values.ratio.tolist(), shown.Range.tolist()) == ([0.8], ["single timing"])
    assert ratios(taken.assign(threads=1)).empty


@pytest.mark.slow
def test_the_fastest_library_is_named_and_the_others_times_are_given():
    taken = times("knn", predict=[1] * 3, plain_predict=[8] * 3, faiss_predict=[1, 5, 5], intelex_predict=[4] * 3)
    values, _, notes = ratio_table(taken)
    assert values.ratio.tolist() == [1 / 4, 1 / 8]
    assert values.against[0].endswith("(scikit-learn-intelex)")
    assert "scikit-learn-intelex 4.00 s, faiss 5.00 s, scikit-learn 8.00 s" in notes[0]

    values, _, notes = ratio_table(taken[taken.work != "intelex_predict"])
    assert values.against[0].endswith("(faiss)")
    assert "scikit-learn-intelex was not run." in notes


@pytest.mark.slow
def test_a_side_that_took_a_second_thread_is_named():
    taken = times("kde", 2, predict=[1], plain_predict=[2], threaded_predict=[1])
    taken.loc[taken.work != "predict", "cpu_seconds"] *= 2
    (note,) = (note for note in ratio_table(taken)[2] if "cores" in note)
    assert "plain_predict" in note


@pytest.mark.slow
def test_our_forest_is_set_against_the_papers_where_both_were_timed():
    ours = times("forest", predict=[3], row_in_batch=[0.003], one_row=[0.03])
    papers = times("random_forest", predict=[12], tree_fits=[24])
    found = ratios(pd.concat([ours, papers])).query("against.str.contains('paper')")
    assert found.ratio.tolist() == pytest.approx([1 / 4000, 1 / 400])
    assert ratios(ours).empty


@pytest.mark.slow
def test_one_run_of_the_forest_gives_its_ratio_and_its_memory():
    forest = {**CASE, "data": "mnist", "measure": "forest", "threads": 1, "peak_mb": 900}
    forest |= {"fit_seconds": 10, "predict_seconds": 290}
    stored = Stored(
        {
            # As the first release stored it.
            "speed": times("kde", predict=[1], plain_predict=[2]).drop(columns=["round", "cpu_seconds"]),
            "mnist": pd.DataFrame({"measure": []}),
            "memory": pd.DataFrame([forest | {"measure": "knn", "peak_mb": 700}]),
            "mnist_forest": pd.DataFrame([forest | {"plain_fit_seconds": 30}]),
        }
    )
    assert ratio_table(stored.times())[0].ratio.tolist() == [0.5, 10]
    assert stored.memory().peak_mb.tolist() == [700, 900]


def test_the_ratio_on_large_tables_is_the_geometric_mean_of_theirs():
    small = times("auto", whole=[1, 2], boosting=[4, 4]).assign(table="a")
    large = times("auto", whole=[900, 1800], boosting=[100, 100]).assign(table="b", examples=4000)
    (found,) = ratios(pd.concat([small, large]).assign(data="large_tables")).itertuples()
    assert (found.lowest, found.ratio, found.highest) == pytest.approx((1.5, 2.25, 3))
    assert "large tables, n = 1,000 and 4,000" in found.work


def test_each_number_of_classes_has_a_row_for_its_probabilities():
    few = times("auto", probabilities=[2], predict_set=[1]).assign(data="5 classes")
    many = times("auto", probabilities=[30], predict_set=[3]).assign(data="300 classes")
    found = ratios(pd.concat([few, many]))
    assert found.ratio.tolist() == [2, 10]
    assert "300 classes" in found.work[1]
