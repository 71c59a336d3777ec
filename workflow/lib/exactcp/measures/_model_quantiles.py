"""Conformalized quantile regression, with any two regressors."""

from typing import Any

import numpy as np
import sklearn

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp.measures._model_regression import ModelRegression, predictions_of

_DEFAULT_QUANTILES = {"lower": 0.05, "upper": 0.95}


class ModelQuantiles(ModelRegression):
    """How far a target lies outside the band between two quantile models (Romano, Patterson and Candès, 2019).

    The score is ``max(lower(x) − y, y − upper(x))``, so an interval is the band with both ends moved out, or in, by one
    amount. The point prediction is the middle of the band, and stands in for an interval that would be empty.
    Rows, seeds and the refits of full conformal prediction are as for `ModelResidual`.

    Parameters
    ----------
    lower, upper : regressor or function, default=None
        Models of a low and a high quantile of the target, such as 0.05 and 0.95 for the level 0.9. Each is fitted,
        or used as it is, as for `ModelResidual`. None is a penalised linear regression of that quantile.
    grid : int or array-like, default=32
        As for `ModelResidual`.

    Examples
    --------
    >>> from exactcp import InductiveConformalRegressor
    >>> x = np.linspace(1, 10, 2000)[:, None]
    >>> y = x[:, 0] * np.random.default_rng(0).uniform(-1, 1, 2000)
    >>> model = InductiveConformalRegressor(ModelQuantiles(), random_state=0).fit(x, y)
    >>> model.predict_interval([[2], [9]]).round()
    array([[-2.,  2.],
           [-8.,  8.]])
    """

    def __init__(self, lower: Any = None, upper: Any = None, grid: Any = 32) -> None:
        self.lower = lower
        self.upper = upper
        self.grid = grid

    @property
    def _models(self) -> dict[str, Any]:
        return {"lower": self.lower, "upper": self.upper}

    def _default_model(self, name: str, n: int) -> Any:
        # A feature must pull harder than chance does, or a wide table's lines would pass through every example.
        share = _DEFAULT_QUANTILES[name]
        penalty = np.sqrt(share * (1 - share) / n)
        scaler = sklearn.preprocessing.StandardScaler
        regressor = sklearn.linear_model.QuantileRegressor(quantile=share, alpha=penalty)
        line = sklearn.pipeline.make_pipeline(scaler(), regressor)
        # The linear programme has fixed tolerances, so its targets are standardised too.
        return sklearn.compose.TransformedTargetRegressor(line, transformer=scaler(), check_inverse=False)

    def _outputs(self, models: dict[str, Any], X: Any, bag: Bag) -> Floats:
        """The score is the distance from the band's middle, less half of its width."""
        lower, upper = (predictions_of(models, name, X) for name in ("lower", "upper"))
        return np.column_stack([(lower + upper) / 2, np.ones(len(lower)), (upper - lower) / 2])
