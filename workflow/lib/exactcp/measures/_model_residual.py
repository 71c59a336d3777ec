"""The residual of a user's own regressor."""

from typing import Any

import numpy as np
import sklearn

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp.measures._model_foreign import is_fixed
from exactcp.measures._model_regression import ModelRegression, predictions_of

_LEAST_SHARE = 0.01  # of the mean residual, so that no row counts as infinitely easy
_FOR_ZERO = 1e-8


class ModelResidual(ModelRegression):
    """How far a target is from the prediction of your own regressor.

    The score is ``|y − f(x)|``, or with a `spread` ``|y − f(x)| / s(x)``, so that hard rows get wider intervals. X
    reaches the model as it is, and is ordered and seeded as for `Model`.

    In full conformal prediction f is fitted on the bag with the test row in it, and with every target rounded to a
    grid. The scores use the true targets. So one fit serves all candidates that round alike, and the region is exact:
    a coarse grid can cost width, but never coverage. Point predictions and the inductive estimators round nothing.

    Parameters
    ----------
    estimator : regressor or function, default=None
        A scikit-learn regressor is cloned and fitted. A `FrozenEstimator`, any other object with `predict`, or a
        function of the rows is used as it is, and must not have learnt from the examples. None is ridge regression on
        standardised features.
    grid : int or array-like, default=32
        The most steps in which a grid, learnt from the bag, spans its targets; or the grid's values, which must be
        chosen without looking at the targets. A region costs about one fit for each value.
    spread : regressor or function, default=None
        The model s. It is fitted after f, on the same rows, to the sizes ``|y − f(x)|``, and then counts as at least a
        hundredth of their mean. One that is used as it is must predict such sizes. A negative one counts by its size.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Lasso
    >>> from exactcp import FullConformalRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> FullConformalRegressor(ModelResidual(Lasso(0.1))).fit(X[1:], y[1:]).predict_interval(X[:1]).round(-1)
    array([[110., 290.]])
    """

    def __init__(self, estimator: Any = None, grid: Any = 32, spread: Any = None) -> None:
        self.estimator = estimator
        self.grid = grid
        self.spread = spread

    @property
    def _models(self) -> dict[str, Any]:
        return {"estimator": self.estimator} | ({} if self.spread is None else {"spread": self.spread})

    def _default_model(self, name: str, n: int) -> Any:
        return sklearn.pipeline.make_pipeline(sklearn.preprocessing.StandardScaler(), sklearn.linear_model.Ridge())

    def _fitted(self, X: Any, y: np.ndarray, bag: Bag) -> dict[str, Any]:
        models = {"estimator": self._fitted_model("estimator", X, y, bag)}
        if is_fixed(self.spread):
            models |= {"spread": self._fitted_model("spread", X, y, bag), "_least_spread": 0.0}
        elif self.spread is not None:
            sizes = np.abs(y - predictions_of(models, "estimator", X))
            models["_least_spread"] = _LEAST_SHARE * float(sizes.mean())
            models["spread"] = self._fitted_model("spread", X, sizes, bag)
        return models

    def _outputs(self, models: dict[str, Any], X: Any, bag: Bag) -> Floats:
        spreads = np.ones_like(centres := predictions_of(models, "estimator", X))
        if "spread" in models:
            spreads = np.abs(predictions_of(models, "spread", X)).clip(models["_least_spread"])
        return np.column_stack([centres, np.where(spreads > 0, spreads, _FOR_ZERO)])
