"""Split CP on LightGBM, which is what people use on a large table. It reads categories and gaps by itself."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.typing import NDArray

from exactcp_studies.efficiency.data import Split
from exactcp_studies.efficiency.trial import LEVEL, Method

# LightGBM's defaults, and more trees at a rate that is often better and at one that seldom overfits.
SETTINGS = [(100, 0.1), (500, 0.1), (500, 0.02)]
CALIBRATION_SHARE, MOST_CALIBRATION_ROWS = 0.2, 3000
SPREAD_SHARE = 0.2


def methods(task: str) -> dict[str, Method]:
    kinds = {"quantiles": quantiles, "spread": _over_spread} if task == "regression" else {"classifier": _sets}
    return {
        f"{kind}, {trees} trees at {rate}": Method(partial(run, n_estimators=trees, learning_rate=rate), True)
        for kind, run in kinds.items()
        for trees, rate in SETTINGS
    }


def _parts(split: Split) -> tuple[pd.DataFrame, NDArray[Any], pd.DataFrame, NDArray[Any]]:
    """Return the rows to fit on and their targets, the calibration and test rows, and the calibration targets."""
    X, y = pd.concat([split.X_train, split.X_test]), split.y_train
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    fitted = len(y) - min(round(CALIBRATION_SHARE * len(y)), MOST_CALIBRATION_ROWS)
    return X[:fitted], y[:fitted], X[fitted:], y[fitted:]


def _fit(kind: type, X: pd.DataFrame, y: NDArray[Any], split: Split, **settings: Any) -> Any:
    return kind(n_jobs=1, verbose=-1, random_state=split.seed, **settings).fit(X, y)


def _threshold(scores: NDArray[np.float64]) -> float:
    return np.sort(np.append(scores, np.inf))[math.ceil(LEVEL * (len(scores) + 1)) - 1]


def quantile_models(split: Split, **settings: Any) -> tuple[list[Any], pd.DataFrame, NDArray[Any]]:
    """Return the lower, middle and upper model, the calibration and test rows, and the calibration targets."""
    X, y, later, held_out = _parts(split)
    alphas = (1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2
    models = [_fit(LGBMRegressor, X, y, split, objective="quantile", alpha=alpha, **settings) for alpha in alphas]
    return models, later, held_out


def quantiles(split: Split, **settings: Any) -> NDArray[Any]:
    """Conformalized quantile regression. As in MAPIE, a third model gives the point prediction."""
    models, later, held_out = quantile_models(split, **settings)
    lower, _, upper = (model.predict(later) for model in models)
    m = len(held_out)
    margin = _threshold(np.maximum(lower[:m] - held_out, held_out - upper[:m]))
    return np.column_stack([lower[m:] - margin, upper[m:] + margin])


def _over_spread(split: Split, **settings: Any) -> NDArray[Any]:
    """Residuals over a spread, which a second model learns from rows that the first has not seen."""
    X, y, later, held_out = _parts(split)
    first, m = round((1 - SPREAD_SHARE) * len(y)), len(held_out)
    model = _fit(LGBMRegressor, X[:first], y[:first], split, **settings)
    sizes = np.abs(y[first:] - model.predict(X[first:]))
    spreads = _fit(LGBMRegressor, X[first:], sizes, split, objective="poisson", learning_rate=0.05).predict(later)
    centres = model.predict(later)
    margins = _threshold(np.abs(held_out - centres[:m]) / spreads[:m]) * spreads[m:]
    return np.column_stack([centres[m:] - margins, centres[m:] + margins])


def _sets(split: Split, **settings: Any) -> NDArray[Any]:
    """The labels of highest probability, which give the smallest sets on average (Sadinle and others, 2019)."""
    X, y, later, held_out = _parts(split)
    # With no penalty, which is the default, a rare class makes LightGBM diverge.
    model = _fit(LGBMClassifier, X, y, split, reg_lambda=1, **settings)
    labels, m = np.unique(split.y_train), len(held_out)
    scores = np.ones((len(later), len(labels)))
    scores[:, labels.searchsorted(model.classes_)] -= model.predict_proba(later)
    return scores[m:] <= _threshold(scores[np.arange(m), labels.searchsorted(held_out)])
