"""What classifiers and regressors share: all of their answers in one frame."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from exactcp._checks import check_flag
from exactcp._conformal.levels import exact_significance
from exactcp._estimators.answer_frames import Layout
from exactcp._estimators.base import ConformalEstimator, fitted_of
from exactcp._estimators.cautions import Levels
from exactcp._estimators.explanations import NEEDS_DEFAULT, can_explain, explainer_of
from exactcp._estimators.fitted import Fitted
from exactcp._estimators.query import Query
from exactcp._frames.by_name import picked_by_name
from exactcp._jit.threads import one_blas_thread


class ConformalPredictor(ConformalEstimator):
    def predict_frame(
        self,
        X: Any,
        confidence_level: float = 0.9,
        *,
        quantiles: Levels | None = None,
        probabilities: bool = False,
        non_empty: bool = False,
        explain: bool = False,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Return the columns that `exactcp predict` writes, as a pandas frame with the index of X if that has one.

        A regressor gives `prediction`, `lower` and `upper`, and ``q_0.1`` and so on for any `quantiles`. A classifier
        gives `prediction`, `set` as text such as ``{a|b}``, `set_size`, `confidence`, `credibility` and ``p_LABEL``.
        With `probabilities` it adds ``probability_LABEL``, and with `non_empty` each set holds the predicted label.

        With `explain`, the default measures add whether a row is `unusual`, the positions of three `similar` examples,
        the `drivers` of its prediction, and for regression `wide_because`. These describe the model, and not causes.

        X may be a list of dicts, and may have no rows. If the examples' columns had names, they are picked from X by
        those names, so its order of columns does not matter, and it may have others.
        """
        fitted = fitted_of(self)
        exact_significance(confidence_level)

        def answer(rows: Any, layout: Layout) -> pd.DataFrame:
            with one_blas_thread():
                return self._frame(fitted.ask(rows, groups, weights, self._threads), confidence_level, layout)

        explanation = explanation_for(fitted, explain, confidence_level, self._threads)
        return framed(fitted, X, answer, explanation, quantiles, probabilities, non_empty)

    @property
    def feature_importances_(self) -> pd.Series:
        """For the default measures, each column's share of what moves the predictions, by its name."""
        fitted = fitted_of(self)
        if not can_explain(fitted.settings.measure):
            raise AttributeError(f"This estimator has no feature_importances_. {NEEDS_DEFAULT}")
        return explainer_of(fitted, self._threads).importances()

    def _frame(self, query: Query, level: float, layout: Layout) -> pd.DataFrame:
        raise NotImplementedError


NEEDS_CLASSES = "Probabilities need a measure that predicts a class: Auto, Forest, LSSVM or Model."


#: From some rows and their answers to the frame that is returned.
Explanation = Callable[[Any, pd.DataFrame], pd.DataFrame]


def explanation_for(fitted: Fitted, explain: bool, level: float, n_jobs: int) -> Explanation:
    check_flag("explain", explain)
    if not explain:
        return lambda rows, answers: answers
    return partial(explainer_of(fitted, n_jobs).explained, level=level)


def framed(
    fitted: Fitted,
    X: Any,
    answer: Callable[[Any, Layout], pd.DataFrame],
    explanation: Explanation,
    quantiles: Any,
    probabilities: bool,
    non_empty: bool,
) -> pd.DataFrame:
    """Check what is asked, let `answer` fill the frame if X has rows, and give it the index of X."""
    layout = Layout.checked(fitted.classes, quantiles, probabilities, non_empty)
    if layout.probabilities and not fitted.settings.measure._predicts_classes:
        raise ValueError(NEEDS_CLASSES)
    rows, index = picked_by_name(X, fitted.columns.names, takes_anything=fitted.columns.reads == "anything")
    frame = layout.without_rows() if rows is None else answer(rows, layout)
    frame = explanation(rows, frame)
    return frame if index is None else frame.set_axis(index)
