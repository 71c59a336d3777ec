"""The default regressor and a linear model, on the benchmark's splits and by its metric."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from exactcp import FullConformalRegressor
from exactcp_studies.crps.catalogue import TEST_SHARE

Floats = NDArray[np.float64]
_GRID_POINTS, _GRID_MARGIN = 200, 0.05


def trials(table: pd.DataFrame, n_splits: int, seed: int) -> Iterator[dict[str, Any]]:
    """Yield a row for each split. The splits are the benchmark's, so `seed` is for our model alone."""
    X, y = table.drop(columns="target"), table.target.to_numpy(float)
    for split in range(n_splits):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=TEST_SHARE, random_state=split)
        grid = grid_around(y_train)
        yield {
            "split": split,
            "crps": crps_on_grid(y_test, our_cdf(X_train, y_train, X_test, grid, seed), grid),
            "linear_crps": crps_on_grid(y_test, linear_cdf(X_train, y_train, X_test, grid), grid),
        }


def grid_around(y: Floats) -> Floats:
    margin = _GRID_MARGIN * np.ptp(y)
    return np.linspace(y.min() - margin, y.max() + margin, _GRID_POINTS)


def crps_on_grid(y: Floats, cdf: Floats, grid: Floats) -> float:
    """The benchmark's mean CRPS. It ends where the grid does, so `metrics.crps` would not be comparable."""
    is_reached = y[:, None] <= grid
    return float(np.trapezoid((cdf - is_reached) ** 2, grid).mean())


def our_cdf(X_train: pd.DataFrame, y_train: Floats, X_test: pd.DataFrame, grid: Floats, seed: int) -> Floats:
    # The benchmark sums densities up to each point, which gives the distribution at the upper edge of its cell.
    upper_edges = grid + (grid[1] - grid[0]) / 2
    model = FullConformalRegressor(random_state=seed).fit(X_train, y_train)
    return model.predict_cdf(X_test, upper_edges[None])


def linear_cdf(X_train: pd.DataFrame, y_train: Floats, X_test: pd.DataFrame, grid: Floats) -> Floats:
    """Least squares with Gaussian noise, normalised on the grid. It has no settings, so it checks the splits."""
    numbers = pd.get_dummies(pd.concat([X_train, X_test]), drop_first=True).to_numpy(float)
    train, test = np.split(numbers, [len(X_train)])
    # Unscaled, the solver would take a column of small numbers for rounding error, and drop it.
    model = make_pipeline(StandardScaler(), LinearRegression()).fit(train, y_train)
    noise = np.std(y_train - model.predict(train), ddof=train.shape[1] + 1)
    standardised = (grid - model.predict(test)[:, None]) / noise
    # By softmax, since the density of a prediction far off the grid is zero at every point of it.
    return softmax(-(standardised**2) / 2, axis=1).cumsum(axis=1)
