"""A new learner is one class: both tasks blend it, name it and save it."""

from dataclasses import dataclass

import numpy as np
import pytest

from cases import assert_same, each, full
from exactcp import load, save
from exactcp._pilot import learners
from exactcp._pilot.storable import STORABLE
from exactcp._pilot.trend import Fits, Trend
from exactcp.measures import Auto, AutoResidual


@dataclass(frozen=True)
class Ripple(Trend):
    """Least squares on a wave that is too fine for the other learners."""

    name = "ripple"

    coefficients: np.ndarray

    @staticmethod
    def basis(features):
        return np.column_stack([np.ones(len(features)), np.sin(400 * features[:, 0])])

    @classmethod
    def fit(cls, lesson):
        B = cls.basis(lesson.features)
        inverse = np.linalg.pinv(B)
        coefficients, leverages = inverse @ lesson.Y, np.einsum("ij,ji->i", B, inverse)
        return cls(coefficients), Fits(lesson.Y - (lesson.Y - B @ coefficients) / (1 - leverages[:, None]))

    def predict(self, rows):
        return self.basis(rows.features) @ self.coefficients


@each("measure", [Auto(), AutoResidual()])
def test_a_new_trend_is_blended_named_and_saved(measure, monkeypatch, tmp_path):
    monkeypatch.setattr(type(measure), "_pilot_from", 90)
    monkeypatch.setattr(learners, "TRENDS", [*learners.TRENDS, Ripple])
    monkeypatch.setitem(STORABLE, "Ripple", Ripple)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = np.sin(400 * X[:, 0]) + 0.1 * rng.normal(size=400)
    y = y > 0 if measure.task == "classification" else y

    model = full(measure, random_state=0).fit(X[:200], y[:200])
    shares = model.candidates_.set_index("model").share
    assert shares.filter(like="ripple").sum() > 0.8 and model.score(X[200:], y[200:]) > 0.9
    assert ("ripple and kriging" in shares) == (measure.task == "regression")
    assert_same(model, full(measure, algorithm="standard", random_state=0).fit(X[:200], y[:200]), X[200:204])

    save(model, tmp_path / "model", allow_pickle=False)
    monkeypatch.setattr(Ripple, "fit", lambda lesson: pytest.fail("It was learnt again."))
    assert_same(load(tmp_path / "model"), model, X[200:220])
