"""What users stored with a release opens, and gives the same results."""

import pickle
from functools import partial
from zipfile import ZipFile

import numpy as np
import pytest

from exactcp import load, save
from release import cases, saved
from release.cases import plain
from release.recorded import assert_same, case, recorded, unpack

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RESULTS = recorded("estimators", cases.FIRST)
with ZipFile(cases.FIRST / "models.zip") as archive:
    FILES = archive.namelist()

IMPROVED = {"mondrian", "monitor", "monitor-waiting", "auto", "auto-two-classes", "auto-residual", "forest"}
trusted = partial(load, allow_pickle=True)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return unpack("models", tmp_path_factory.mktemp("models"))


@pytest.mark.slow
@pytest.mark.parametrize("file", [case(file) for file in FILES])
def test_a_released_pickle_gives_its_results_and_can_be_saved_again(file, models, tmp_path):
    name = file.partition(".")[0]
    ask = cases.STORED[name][1] if name in cases.STORED else cases.answers
    model = trusted(models / file)
    save(model, tmp_path / "model")
    for opened in pickle.loads(pickle.dumps(model)), trusted(tmp_path / "model"):
        assert_same(ask(opened), RESULTS[name])


@pytest.mark.parametrize("name", ["standard-knn", "full-mondrian-kde", "standard-ridge_residual", "split-both-knn"])
def test_a_released_pickle_keeps_its_settings(name, models):
    model, fresh = trusted(models / f"{name}.pkl"), cases.ESTIMATORS[name]()
    assert repr(model.get_params()) == repr(fresh.get_params())
    assert repr(model._state.settings) == repr(fresh._state.settings)


@pytest.mark.parametrize("name", ["split-knn-cosine", "split-lssvm-function"])
def test_a_released_inductive_model_is_calibrated_on_a_new_class(name, models):
    y = np.array(["fern", "moss", "reed", "rush", "fern", "moss"])
    model, fresh = (
        each.calibrate(cases.X_NEW, y) for each in (trusted(models / f"{name}.pkl"), cases.ESTIMATORS[name]())
    )
    assert model.predict_p(cases.X).shape == (48, 4)
    assert np.array_equal(model.predict_p(cases.X), fresh.predict_p(cases.X))


def test_what_needs_the_calibration_examples_asks_for_them(models):
    classifier, regressor = (trusted(models / f"split-{name}.pkl") for name in ("lssvm", "ridge_residual"))
    for method, arguments in (classifier.predict_proba, ()), (regressor.predict_quantiles, ([0.5],)):
        with pytest.raises(ValueError, match="kept only their scores"):
            method(cases.X_NEW, *arguments)
    assert np.isfinite(regressor.calibrate(cases.X, cases.WEIGHT).predict_quantiles(cases.X_NEW, [0.5])).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", saved.SECOND_MODELS)
def test_a_saved_file_answers_as_a_fresh_fit_does_and_as_it_did_unless_it_says_otherwise(name, recwarn, tmp_path):
    build, ask = saved.SECOND_MODELS[name]
    model = load(cases.SECOND / "models" / f"{name}.exactcp")
    is_improved = any("was saved by exactcp 0.1.0" in str(warning.message) for warning in recwarn)
    assert is_improved == (name in IMPROVED)
    save(model, tmp_path / "again")
    answers = plain(ask(model))
    assert_same(answers, plain(ask(build())))
    if not is_improved:
        assert_same(answers, recorded("answers", cases.SECOND)[name])
    recwarn.clear()
    assert_same(ask(load(tmp_path / "again")), answers)
    assert not any("was saved by" in str(warning.message) for warning in recwarn)


@pytest.mark.parametrize(
    "name", [name for name in saved.SECOND_MODELS if name.startswith("default") or name == "unfitted"]
)
def test_a_model_with_the_released_default_keeps_it_when_it_is_fitted_again(name):
    model, fresh = load(cases.SECOND / "models" / f"{name}.exactcp"), saved.SECOND_MODELS[name][0]()
    assert repr(model.measure) == repr(fresh.measure) != "None"
    assert not model.encode


@pytest.mark.slow
@pytest.mark.parametrize("name", saved.LATEST_MODELS)
def test_a_file_of_the_latest_release_answers_as_it_did_unless_it_says_otherwise(name, recwarn, tmp_path):
    build, ask = saved.LATEST_MODELS[name]
    model = load(cases.LATEST / "models" / f"{name}.exactcp")
    is_improved = any("AutoResidual chooses the target's scale" in str(warning.message) for warning in recwarn)
    assert is_improved == (name in ("pilot", "copies"))
    save(model, tmp_path / "again", allow_pickle=False)
    # A stored draw stands, though a fresh fit now ranks fewer rows.
    expected = plain(ask(build())) if name == "copies" else recorded("answers")[name]
    for each in [model, load(tmp_path / "again")] + ([] if is_improved else [build()]):
        assert_same(ask(each), expected)


@pytest.mark.slow
def test_a_released_pilot_teaches_what_a_fresh_one_of_its_size_does(monkeypatch):
    monkeypatch.setattr("exactcp._estimators.draw.sample_size", lambda n_rows: n_rows // 3)
    model, fresh = load(cases.LATEST / "models" / "pilot.exactcp"), saved.LATEST_MODELS["pilot"][0]()
    rows, wards = saved.DOSES[790:], cases.VISITS["ward"][790:]
    assert_same(model.predict_interval(rows, groups=wards), plain(fresh.predict_interval(rows, groups=wards)))
