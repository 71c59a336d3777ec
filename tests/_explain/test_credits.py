"""The credits of a row's columns add up to the trees' own answer."""

import numpy as np
import pytest

from exactcp._explain.credits import Credits
from exactcp._pilot.boosting import N_FOLDS, Boosted, Squared


@pytest.mark.parametrize("output", [0, 1])
def test_credits_add_up_to_the_prediction_less_the_mean_and_go_to_the_columns_that_matter(output):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    X[::9, 3] = np.nan
    boosted, fits = Boosted.fit(X, X[:, :2].clip(-2, 2), np.arange(len(X)) % N_FOLDS, Squared(), 40, 0.2, 0, 1)
    codes = boosted.bins.codes(X)
    credits = Credits.of(boosted, codes).by_column(codes, np.full(len(X), output))

    predictions = fits.mean(axis=0)[:, output]
    assert credits.sum(axis=0) == pytest.approx(predictions - predictions.mean())
    assert credits.mean(axis=1) == pytest.approx(0, abs=1e-12)
    assert np.abs(np.delete(credits, output, axis=0)).mean() < 0.05 * np.abs(credits[output]).mean()
