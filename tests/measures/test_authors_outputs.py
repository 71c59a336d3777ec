"""Both algorithms against the outputs of the paper's own code."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_wine

from cases import each, full
from exactcp import measures

OUTPUTS = json.loads(Path(__file__).with_name("authors_outputs.json").read_text())


def split(load, every):
    X, y = load(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    test = np.arange(len(X)) % every == 0
    return X[~test], y[~test], X[test]


def model_of(case, algorithm):
    return full(getattr(measures, case["measure"])(**case["params"]), algorithm=algorithm)


@pytest.mark.slow
@each("algorithm", ["optimized", "standard"])
@pytest.mark.parametrize("case", OUTPUTS["classification"], ids=lambda case: f"{case['measure']}{case['params']}")
def test_p_values_on_wine(case, algorithm):
    X, y, X_test = split(load_wine, 15)
    p = model_of(case, algorithm).fit(X, y > 0 if case["binary"] else y).predict_p(X_test)
    np.testing.assert_array_equal(p, np.array(case["counts"]) / (len(X) + 1))


@each("algorithm", ["optimized", "standard"])
def test_regions_on_diabetes(algorithm):
    (case,) = OUTPUTS["regression"]
    X, y, X_test = split(load_diabetes, 45)
    regions = model_of(case, algorithm).fit(X, y).predict_region(X_test, case["confidence_level"])
    for region, expected in zip(regions, case["regions"], strict=True):
        np.testing.assert_allclose(region, expected, atol=1e-6)
