import json
import resource

import numpy as np
import pandas as pd
import pytest

from exactcp_studies import storage


def test_csv_keeps_every_bit_and_every_name(tmp_path):
    frame = pd.DataFrame({"name": ["NA", 'é, "x"'], "value": [0.1 + 0.2, np.nan]})
    storage.write_csv(tmp_path / "a.csv", frame, seed=7)
    pd.testing.assert_frame_equal(storage.read_csv(tmp_path / "a.csv"), frame, check_exact=True)
    record = storage.read_provenance(tmp_path / "a.provenance.json")
    assert (record["seed"], record["versions"]["numpy"]) == (7, np.__version__)
    assert {"format_version", "cpu", "host", "commit"} <= record.keys()


def test_json_and_arrays_come_back(tmp_path):
    storage.write_json(tmp_path / "a.json", {"count": np.int64(3), "values": np.arange(2.0)})
    assert storage.read_json(tmp_path / "a.json") == {"count": 3, "values": [0.0, 1.0]}
    storage.write_arrays(tmp_path / "a.npz", {"labels": np.array(["007", "=1+1"])})
    assert storage.read_arrays(tmp_path / "a.npz")["labels"].tolist() == ["007", "=1+1"]


def test_nothing_is_pickled(tmp_path):
    with pytest.raises(TypeError, match="pickle"):
        storage.write_arrays(tmp_path / "a.npz", {"things": np.array([None])})


def test_another_format_is_refused(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"provenance": {"format_version": 99}}))
    with pytest.raises(ValueError, match="format 99"):
        storage.read_json(tmp_path / "a.json")


def test_running_out_of_space_names_the_file_and_keeps_the_old_one(tmp_path):
    path = tmp_path / "a.npz"
    storage.write_arrays(path, {"values": [1]})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*a\.npz"):
            storage.write_arrays(path, {"values": np.zeros(2**18)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path]
    assert storage.read_arrays(path)["values"].tolist() == [1]
