import errno
import json
import os
import pickle
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cases import examples, full
from exactcp import (
    DriftMonitor,
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
    load,
    save,
    unwrap,
)
from exactcp.measures import KNN, LSSVM, MEASURES, ClassificationMeasure, Model, ModelResidual, RidgeResidual

X, LABELS, X_TEST = examples(n=36, n_test=2)
TARGETS = np.exp(X[:, 0])
TABLE = pd.DataFrame(
    {
        "size": np.where(np.arange(36) % 7, X[:, 0], np.nan),
        "town": np.array(["Århus", "Bern", None], dtype=object)[LABELS],
        "day": pd.date_range("2020-01-01", periods=36),
    }
)


class Centre(ClassificationMeasure):
    def score(self, X, y, x, label):
        return np.linalg.norm(x - X[y == label].mean(axis=0))


class Unrepeatable(LinearRegression):
    def fit(self, X, y):
        return super().fit(X, y + np.random.default_rng().normal(size=len(y)))


class Named(FullConformalClassifier):
    pass


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.exactcp"


def reopened(model, path, **pickling):
    save(model, path, **pickling)
    return load(path, **pickling)


def p_values(model, X, **groups):
    return (
        model.predict_p(X, **groups) if hasattr(model, "classes_") else model.predict_p(X, TARGETS[: len(X)], **groups)
    )


def rewrite(path, change=lambda index: None, compression=ZIP_STORED):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(index := json.loads(members["model.json"]))
    with ZipFile(path, "w", compression) as archive:
        for name, content in (members | {"model.json": json.dumps(index)}).items():
            archive.writestr(name, content)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("inductive", [False, True])
@pytest.mark.parametrize("name", MEASURES)
def test_every_measure_comes_back_without_pickle_on_a_raw_table_with_groups(name, inductive, path):
    measure, groups = MEASURES[name](), np.arange(36) % 2
    if measure.task == "classification":
        kind, y, settings = InductiveConformalClassifier, np.array(["a", "é", "c"])[LABELS], {"smoothed": True}
    else:
        kind, y, settings = InductiveConformalRegressor, TARGETS, {"target_transform": "log"}
    model = (kind if inductive else full)(measure, encode=True, **settings).fit(TABLE, y, groups)
    copy = reopened(model, path, allow_pickle=False)
    assert repr(copy) == repr(model)
    assert copy.feature_names_in_.tolist() == ["size", "town", "day"]
    assert np.array_equal(p_values(copy, TABLE[:1], groups=[1]), p_values(model, TABLE[:1], groups=[1]))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([2**63 + 1, 2**63 + 2, 0], np.uint64),
        np.array([False, True, True]),
        np.array(["", "\ud800", "x\0y"], dtype=object),
        np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "M8[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_type(classes, path):
    model = FullConformalClassifier(KNN(3)).fit(X, classes[LABELS])
    np.testing.assert_array_equal(reopened(model, path, allow_pickle=False).classes_, model.classes_, strict=True)


def test_a_model_goes_on_as_it_was_fitted_whatever_was_set_since(path):
    model = FullConformalClassifier(KNN(np.int8(3)), smoothed=True, random_state=np.random.RandomState(1))
    model.partial_fit(X[:20], LABELS[:20], classes=[7]).forget([2]).set_params(measure__k=1, mondrian=True)
    model.note = {"trained": ("monday", 1.5)}
    copy = reopened(model, path, allow_pickle=False)
    assert (copy.measure.k, copy.measure_.k, copy.note) == (1, 3, model.note)
    for step in lambda each: each.partial_fit(X[20:], LABELS[20:]), lambda each: each.fit(X, LABELS):
        assert np.array_equal(step(copy).predict_p(X_TEST), step(model).predict_p(X_TEST))


@pytest.mark.slow
@pytest.mark.parametrize("seen", [0, 4, 20])
def test_a_drift_monitor_goes_on_where_it_stopped(seen, path):
    monitor = DriftMonitor(FullConformalClassifier(KNN(3), encode=True), random_state=None if seen else 0)
    copy = reopened(monitor.update(TABLE[:seen], LABELS[:seen]) if seen else monitor, path, allow_pickle=False)
    for each in monitor, copy:
        each.update(TABLE[seen:], LABELS[seen:])
    assert len(copy.p_values_) == 36
    assert np.array_equal(copy.log_martingale_, monitor.log_martingale_)


def test_requests_for_metadata_come_back(path):
    with config_context(enable_metadata_routing=True):
        model = FullConformalClassifier().set_fit_request(groups="town")
    assert reopened(model, path, allow_pickle=False).get_metadata_routing().fit.requests["groups"] == "town"


def test_unfitted_and_uncalibrated_models_come_back(path):
    model = InductiveConformalRegressor(ModelResidual(grid=[1, 2.5]), None)
    assert repr(reopened(model, path, allow_pickle=False)) == repr(model)
    frame = pd.DataFrame(X, columns=list("abc")).astype({"b": int})
    copy = reopened(model.fit(frame[:15], TARGETS[:15]), path, allow_pickle=False)
    intervals = [each.calibrate(frame[15:], TARGETS[15:]).predict_interval(frame) for each in (model, copy)]
    assert np.array_equal(*intervals)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "pickled"),
    [
        (FullConformalClassifier(Centre()), "Centre"),
        (Named(KNN(3)), "Named"),
        (FullConformalClassifier(LSSVM(feature_map=RBFSampler(n_components=5))), "RBFSampler"),
        (InductiveConformalRegressor(RidgeResidual(feature_map=RBFSampler()), encode=True), "RBFSampler"),
        (InductiveConformalRegressor(ModelResidual(Unrepeatable())), "Unrepeatable"),
        (InductiveConformalClassifier(Model(FrozenEstimator(LogisticRegression().fit(-X, LABELS)))), "FrozenEstimator"),
        (make_pipeline(StandardScaler(), FullConformalRegressor()), "Pipeline"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_users_own_parts_are_pickled_with_a_warning_or_refused(model, pickled, path):
    model = clone(model).fit(X, LABELS)
    with pytest.raises(ValueError, match=f"{pickled}.* only be stored as a pickle"):
        save(model, path, allow_pickle=False)
    assert not list(path.parent.iterdir())
    with pytest.warns(UserWarning, match=f"holds a pickle of {pickled}"):
        copy = reopened(model, path, allow_pickle=True)
    assert type(copy) is type(model)
    assert np.array_equal(p_values(unwrap(copy), X), p_values(unwrap(model), X))
    assert b"exactcp._" not in path.read_bytes()


def test_by_default_no_code_runs(path, tmp_path):
    trap = Trap(tmp_path / "sprung")
    with pytest.warns(UserWarning, match="Trap"):
        save([trap], path)
    (tmp_path / "plain").write_bytes(pickle.dumps(trap))
    for file in path, tmp_path / "plain":
        with pytest.raises(ValueError, match=r"can run any code.* allow_pickle=True"):
            load(file)
    assert not trap.path.exists()
    load(path, allow_pickle=True)
    assert trap.path.exists()


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fill_the_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    save(KNN(2), path)
    with pytest.raises(ValueError, match="Define functions and classes by name"):
        save(FullConformalClassifier(KNN(metric=lambda a, b: 1.0)), path)
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match=r"No space left.*model\.exactcp"):
        save(KNN(3), path)
    assert list(path.parent.iterdir()) == [path]
    assert load(path).k == 2


@pytest.mark.slow
def test_damage_anywhere_is_reported_or_harmless(path):
    model = FullConformalClassifier(KNN(3)).fit(X, LABELS)
    save(model, path)
    whole, refused = path.read_bytes(), 0
    for position in range(0, len(whole), 7):
        for content in whole[:position], whole[:position] + bytes([whole[position] ^ 0x41]) + whole[position + 1 :]:
            path.write_bytes(content)
            try:
                copy = load(path)
            except ValueError as error:
                refused += 1
                assert str(path) in str(error)
            else:
                assert np.array_equal(copy.predict_p(X_TEST), model.predict_p(X_TEST))
    assert refused > len(whole) / 7


def fit_of(index):
    return dict(index["model"]["fields"]["fit"]["items"])


def rows_of(index):
    return dict(fit_of(index)["examples"]["items"])["X"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.update(format=3, written_by="exactcp 9"), "format 3, from exactcp 9.*Upgrade"),
        (lambda index: index["model"].update(kind="os.system"), "has no os.system"),
        (lambda index: rows_of(index).update(shape=[10**6, 10**6]), "damaged"),
        (lambda index: rows_of(index).update(shape=[54, 2]), "damaged"),
        (lambda index: rows_of(index).update(dtype="O"), "damaged"),
        (lambda index: rows_of(index).update(dtype="<i8"), "damaged"),
        (lambda index: index.update(model=[rows_of(index)] * 2), "damaged"),
    ],
)
def test_an_index_that_does_not_fit_is_refused(change, message, path):
    save(FullConformalClassifier(KNN(3)).fit(X, LABELS), path)
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_an_archive_that_could_unpack_past_its_size_is_refused(path):
    save(np.zeros(10**5), path)
    rewrite(path, compression=ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed, or claims to hold more than its size"):
        load(path)


def test_a_pickle_of_this_version_loads_and_a_table_does_not(path):
    model = FullConformalClassifier(LSSVM()).fit(X, LABELS)
    joblib.dump({"model": model}, path, compress=1)
    assert np.array_equal(load(path, allow_pickle=True)["model"].predict_p(X_TEST), model.predict_p(X_TEST))
    path.write_text("size,town\n1,Bern\n")
    with pytest.raises(ValueError, match="not written by exactcp"):
        load(path, allow_pickle=True)


def test_labels_from_qcut_need_no_pickle(path):
    model = FullConformalClassifier().fit(X, pd.qcut(TARGETS, 3))
    copy = reopened(model, path, allow_pickle=False)
    assert copy.predict(X_TEST).tolist() == model.predict(X_TEST).tolist()
    assert isinstance(copy.classes_[0], pd.Interval)


def test_labels_that_need_a_pickle_are_named(path):
    model = FullConformalClassifier().fit(X, pd.Series(pd.period_range("2020", periods=3, freq="Y")[LABELS]))
    with pytest.raises(ValueError, match="an array of Period can only be stored as a pickle"):
        save(model, path, allow_pickle=False)
