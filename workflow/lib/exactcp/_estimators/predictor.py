"""What classifiers and regressors share: all of their answers in one frame."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from exactcp._conformal.levels import exact_significance
from exactcp._estimators.answer_frames import Layout
from exactcp._estimators.base import ConformalEstimator, fitted_of
from exactcp._estimators.cautions import Levels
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
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Return the columns that `exactcp predict` writes, as a pandas frame with the index of X if that has one.

        A regressor gives `prediction`, `lower` and `upper`, and ``q_0.1`` and so on for any `quantiles`. A classifier
        gives `prediction`, `set` as text such as ``{a|b}``, `set_size`, `confidence`, `credibility` and ``p_LABEL``.
        With `probabilities` it adds ``probability_LABEL``, and with `non_empty` each set holds the predicted label.

        X may be a list of dicts, and may have no rows. If the examples' columns had names, they are picked from X by
        those names, so its order of columns does not matter, and it may have others.
        """
        fitted = fitted_of(self)
        exact_significance(confidence_level)
        layout = Layout.checked(fitted.classes, quantiles, probabilities, non_empty)
        check_probabilities(fitted.settings.measure, layout)
        rows, index = picked_by_name(X, fitted.columns.names, fitted.columns.reads == "anything")
        if rows is None:
            return layout.without_rows().set_axis(index)
        with one_blas_thread():
            query = fitted.ask(rows, groups, weights, self._threads)
            frame = self._frame(query, confidence_level, layout)
        return frame if index is None else frame.set_axis(index)

    def _frame(self, query: Query, level: float, layout: Layout) -> pd.DataFrame:
        raise NotImplementedError


NEEDS_CLASSES = "Probabilities need a measure that predicts a class: Auto, Forest, LSSVM or Model."


def check_probabilities(measure: Any, layout: Layout) -> None:
    if layout.probabilities and not measure._predicts_classes:
        raise ValueError(NEEDS_CLASSES)
