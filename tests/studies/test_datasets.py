import numpy as np
import pytest

from exactcp import FullConformalClassifier
from exactcp.measures import KNN, Auto, Bootstrap
from exactcp_studies.comparison.predictions import Settings, predict_shard
from exactcp_studies.comparison.standard import time_standard
from exactcp_studies.datasets import Dataset
from exactcp_studies.jobs import Progress
from exactcp_studies.preparation import prepare, read_training_table


@pytest.fixture
def source(tmp_path):
    (tmp_path / "train.csv").write_text("id,a,b,kind\nx1,0,5,007\nx2,1,5,NA\nx3,2,5,007\nx4,3,5,NA\n")
    (tmp_path / "test.csv").write_text("Kind;B;A\nNA;5;4,5\n007;5;6,0\n")
    files = {"file": str(tmp_path / "train.csv"), "test_file": str(tmp_path / "test.csv")}
    return {**files, "target": "kind", "ignore": ["id"], "task": "classification"}


def test_a_test_file_is_matched_by_column_name_and_survives_storage(source, tmp_path):
    prepare(source, seed=0).save(tmp_path / "data.npz", seed=0)
    data = Dataset.load(tmp_path / "data.npz")
    assert data.X_test.tolist() == [[4.5, 5], [6, 5]]
    assert data.y_train.tolist() == ["007", "NA", "007", "NA"]
    assert data.task == "classification"


def test_shuffling_keeps_the_rows_and_the_sizes(source):
    splits = [prepare({**source, "shuffle": True}, seed) for seed in range(5)]
    for data in splits:
        assert len(data.X_test) == 2
        assert sorted([*data.X_train[:, 0], *data.X_test[:, 0]]) == [0, 1, 2, 3, 4.5, 6]
    assert len({frozenset(data.X_test[:, 0]) for data in splits}) > 1


def test_scaling_treats_training_and_test_rows_alike(source):
    data = prepare({**source, "scaling": "minmax"}, seed=0)
    np.testing.assert_allclose(data.X_test, [[0.75, 0], [1, 0]])


def test_the_seed_decides_the_split():
    first, again, other = (prepare({"builtin": "diabetes"}, seed).y_test.tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert len(first) == 133


@pytest.fixture
def raw_source(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        f"{row + 1},{rng.choice(['red', 'blue', '?'])},{rng.choice(['yes', 'no'])},2024-03-{1 + row % 28:02},"
        f"{rng.integers(9) or ''},{'ab'[row % 2]}"
        for row in range(60)
    ]
    (tmp_path / "raw.csv").write_text("\n".join(["id,colour,sold,day,size,kind", *rows]))
    return {"file": str(tmp_path / "raw.csv"), "target": "kind"}


def test_a_raw_table_gives_the_p_values_of_the_frame_that_the_command_reads(raw_source, tmp_path):
    prepare({**raw_source, "test_file": raw_source["file"]}, seed=0).save(tmp_path / "data.npz", seed=0)
    data = Dataset.load(tmp_path / "data.npz")
    assert data.X_train.shape == (60, 4)
    stored, _ = predict_shard(data, KNN(3), Settings(0, 0.5, 1e9, None), 0, 1, 1, Progress("", 0))
    table = read_training_table(raw_source)
    expected = FullConformalClassifier(KNN(3), encode=True).fit(table.frame, table.y).predict_p(table.frame)
    np.testing.assert_array_equal(stored["cp_p"], expected)


def test_auto_takes_a_raw_table(raw_source):
    data = prepare({**raw_source, "test_file": raw_source["file"]}, seed=0)
    stored, _ = predict_shard(data, Auto(), Settings(0, 0.5, 1e9, None), 0, 1, 1, Progress("", 0))
    table = read_training_table(raw_source)
    expected = FullConformalClassifier(Auto(), random_state=0).fit(table.frame, table.y).predict_p(table.frame)
    np.testing.assert_array_equal(stored["cp_p"], expected)
    assert time_standard(data, Auto(), budget=60, enough=0.01, seed=0)["row_seconds"] > 0


def test_the_budgets_hold_on_a_raw_table(raw_source):
    data = prepare({**raw_source, "scaling": "minmax"}, seed=0)
    _, sold, day, size = np.concatenate([data.X_train, data.X_test]).T
    assert np.nanmax(np.array([sold, size], float), axis=1) == pytest.approx(1)
    assert (day.min(), day.max()) == ("2024-03-01T00:00:00", "2024-03-28T00:00:00")
    for measure, settings, rows in [(Bootstrap(n_estimators=2), (1, None), 0), (KNN(3), (1, None, 5), 5)]:
        stored, _ = predict_shard(data, measure, Settings(0, 0.5, *settings), 1, 2, 1, Progress("", 0))
        assert (len(stored["cp_rows"]), len(stored["icp_rows"])) == (rows // 2, 9)
    assert time_standard(data, KNN(3), budget=5, enough=0.01, seed=0)["refits_per_row"] == 2 * 43


def test_an_id_among_plain_numbers_is_left_out(raw_source, tmp_path):
    (tmp_path / "raw.csv").write_text(
        "size,id,kind\n" + "".join(f"{row % 7},{row},{'ab'[row % 2]}\n" for row in range(60))
    )
    data = prepare(raw_source, seed=0)
    assert (data.is_raw, data.X_train.shape[1], data.X_test.max()) == (False, 1, 6)
