"""Answers as a frame: the columns that `predict_frame` returns, and that `exactcp predict` writes."""

import json
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, rows_as_bytes
from exactcp._checks import check_flag
from exactcp._conformal.levels import exact_significance
from exactcp._estimators.cautions import as_list


class Prediction(NamedTuple):
    """All that a conformal classifier says of some rows."""

    label: np.ndarray
    set: Bools
    p: Floats
    confidence: Floats
    credibility: Floats

    @classmethod
    def of(cls, label: np.ndarray, sets: Bools, p: Floats) -> Self:
        return cls(label, sets, p, confidence_of(p), p.max(axis=1))


def confidence_of(p: Floats) -> Floats:
    return 1 - np.sort(p, axis=1)[:, -2] if p.shape[1] > 1 else np.ones(len(p))


def read_quantiles(quantiles: Any) -> list[Fraction]:
    """Return the quantiles as the decimals that were typed."""
    listed = as_list(quantiles)
    if not listed or not all(isinstance(share, Real) and 0 < float(share) < 1 for share in listed):
        raise ValueError(f"quantiles must be numbers between 0 and 1, such as [0.1, 0.5, 0.9]; got {quantiles!r}.")
    return [1 - exact_significance(share) for share in listed]


@dataclass(frozen=True)
class Layout:
    """Which columns a frame of answers has. Regression has no `classes`."""

    classes: Any
    quantiles: list[Any]
    probabilities: bool
    non_empty: bool

    @classmethod
    def checked(cls, classes: Any, quantiles: Any, probabilities: bool, non_empty: bool) -> Self:
        check_flag("probabilities", probabilities)
        check_flag("non_empty", non_empty)
        if classes is None and (probabilities or non_empty):
            raise ValueError("probabilities and non_empty are for classes, and this model is a regressor.")
        shares = [] if quantiles is None else as_list(quantiles)
        if shares and classes is not None:
            raise ValueError("quantiles are for regression, and this model is a classifier.")
        if shares:
            read_quantiles(quantiles)
        return cls(classes, list(dict.fromkeys(shares)), bool(probabilities), bool(non_empty))

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which `predict_frame` gives these columns."""
        return {"quantiles": self.quantiles, "probabilities": self.probabilities, "non_empty": self.non_empty}

    @property
    def names(self) -> list[str]:
        return list(self.without_rows().columns)

    def of_sets(self, prediction: Prediction, probabilities: Floats | None) -> pd.DataFrame:
        columns = {
            "prediction": _typed(prediction.label),
            "set": _typed(_set_texts(self.classes, prediction.set)),
            "set_size": prediction.set.sum(axis=1),
            "confidence": prediction.confidence,
            "credibility": prediction.credibility,
        }
        columns |= _named("p", self.classes, prediction.p)
        if probabilities is not None:
            columns |= _named("probability", self.classes, probabilities)
        return pd.DataFrame(columns)

    def of_intervals(self, predictions: Floats, intervals: Floats, quantiles: Floats | None) -> pd.DataFrame:
        columns = {"prediction": predictions, "lower": intervals[:, 0], "upper": intervals[:, 1]}
        if quantiles is not None:
            columns |= _named("q", self.quantiles, quantiles)
        return pd.DataFrame(columns)

    def without_rows(self) -> pd.DataFrame:
        """Return the columns, of the types that they have where there are rows."""
        if self.classes is None:
            return self.of_intervals(np.empty(0), np.empty((0, 2)), np.empty((0, len(self.quantiles))))
        p = np.ones((1, len(self.classes)))
        one_row = self.of_sets(Prediction.of(self.classes[:1], p > 0, p), p if self.probabilities else None)
        return one_row.iloc[:0]


def _named(prefix: str, names: Any, values: Floats) -> dict[str, Any]:
    return {f"{prefix}_{name!s}": column for name, column in zip(names, values.T, strict=True)}


def _typed(values: np.ndarray) -> np.ndarray:
    """Return text as objects, so that pandas gives it one type however it was stored."""
    return values.astype(object) if values.dtype.kind == "U" else values


def _set_texts(classes: np.ndarray, sets: Bools) -> np.ndarray:
    """Return {a|b} for each row. Each distinct set is put into words once."""
    keys = rows_as_bytes(np.packbits(sets, axis=1))
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    words = np.array([_word(label) for label in classes], object)
    texts = ["{" + "|".join(words[sets[row]]) + "}" for row in firsts]
    return np.array(texts, object)[codes]


def _word(label: Any) -> str:
    """A label that holds a bar or a quotation mark is written as a JSON string."""
    text = str(label)
    return json.dumps(text, ensure_ascii=False) if "|" in text or '"' in text else text
