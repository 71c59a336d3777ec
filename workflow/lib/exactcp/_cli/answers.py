"""The columns that `exactcp predict` writes: their names, and their values for a batch of rows."""

import json
from argparse import Namespace
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcp._estimators.ids import Cautious
from exactcp._tabular import LoadedTable


class Sets:
    """The output's columns for classification."""

    def __init__(self, classifier: Any, table: LoadedTable, options: Namespace) -> None:
        self._options = options
        labels = table.labels
        self.names = ["prediction", "set", "set_size", "confidence", "credibility", *(f"p_{label}" for label in labels)]
        if options.probabilities:
            if not hasattr(classifier, "predict_proba"):
                raise ValueError("--probabilities needs a measure that predicts a class: auto, forest, lssvm or model.")
            self.names += [f"probability_{label}" for label in labels]

    def blocks(self, rankings: Cautious, stream: Any, X: Any, **about: Any) -> list[NDArray]:
        """A `stream` of the classifier gives the sets, if there is one."""
        classifier = rankings.estimator
        result = rankings.predict_all(X, self._options.level, non_empty=self._options.non_empty, **about)
        if stream is not None:
            is_predicted = (result.label[:, None] == classifier.classes_) & self._options.non_empty
            result = result._replace(set=(result.p > 1 - stream.level_) | is_predicted)
        # Each distinct set is put into words once.
        bits = np.ascontiguousarray(np.packbits(result.set, axis=1))
        _, firsts, codes = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
        sets = np.array([_set_text(classifier.classes_[result.set[row]].tolist()) for row in firsts], object)
        numbers = [result.confidence, result.credibility, result.p]
        if self._options.probabilities:
            numbers.append(classifier.predict_proba(X, **about))
        return [result.label, sets[codes], result.set.sum(axis=1), np.column_stack(numbers)]


class Intervals:
    """The output's columns for regression."""

    def __init__(self, options: Namespace) -> None:
        if options.non_empty:
            raise ValueError("--non-empty is for classification, and this task is regression.")
        self._options = options
        self._quantiles = list(dict.fromkeys(chain(*options.quantiles or [])))
        self.names = ["prediction", "lower", "upper", *(f"q_{share}" for share in self._quantiles)]

    def blocks(self, rankings: Cautious, stream: Any, X: Any, **about: Any) -> list[NDArray]:
        """A `stream` of the regressor gives the intervals, if there is one."""
        if stream is None:
            numbers = [rankings.estimator.predict(X), rankings.predict_interval(X, self._options.level, **about)]
        else:
            numbers = [stream.predict(X), stream.predict_interval(X, about["groups"])]
        if self._quantiles:
            numbers.append(rankings.predict_quantiles(X, self._quantiles, **about))
        return [np.column_stack(numbers)]


def _set_text(labels: Sequence[str]) -> str:
    """Return {a|b}. A label that holds a bar or a quotation mark is written as a JSON string."""
    texts = [json.dumps(label, ensure_ascii=False) if "|" in label or '"' in label else label for label in labels]
    return "{" + "|".join(texts) + "}"
