import numpy as np
import pytest

from exactcp_studies.datasets import Dataset
from exactcp_studies.preparation import prepare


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
