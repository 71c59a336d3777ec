"""Which of a foreign classifier's columns stands for which label. Where that is open, it is an error."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._frames.rows import as_pandas, count_rows, take_rows
from exactcp.measures._model_foreign import Foreign, as_columns

_REMEDY = (
    "Pass Model(estimator, classes=[...]) with all of its labels, in the order of its columns. "
    "A single column is the probability of the second label."
)
_FALSE_DOUBTS = 1e-4  # the chance of a warning for a model that knows nothing


def check_classes(classes: Any) -> None:
    labels = pd.Index(classes if np.ndim(classes) == 1 else [])
    if len(labels) < 2 or labels.has_duplicates or labels.hasnans or labels.inferred_type.startswith("mixed"):
        raise ValueError(f"classes must be a list of two or more different labels of one kind; got {classes!r}.")


def doubt_about_order(outputs: Floats, bag: Bag) -> str | None:
    """Return a warning if a label's column is lower for its own rows than for the others, beyond chance."""
    for number, label in enumerate(bag.classes.tolist()):
        own, others = outputs[bag.y == number, number], outputs[bag.y != number, number]
        if len(own) == 0 or len(others) == 0:
            continue
        test = scipy.stats.mannwhitneyu(own, others, alternative="less", method="asymptotic")
        if test.pvalue < _FALSE_DOUBTS / bag.n_classes:
            return (
                f"estimator finds the label {label!r} less likely for the rows that have it than for the others, so "
                f"its columns may be in another order. The level holds, but the sets are large. {_REMEDY}"
            )
    return None


@dataclass(frozen=True)
class Labelled:
    """A foreign classifier in the form of scikit-learn's."""

    foreign: Foreign
    classes_: np.ndarray
    names: list[Any]  # of the columns that it gives, if they have any
    may_give_labels: bool  # if it first gave floats, then whole numbers are probabilities too

    @classmethod
    def of(cls, foreign: Foreign, classes: Any, X: Any, labels: np.ndarray) -> Self:
        """Take the `classes` that the user gave, or else the model's own, or else the examples' `labels`."""
        rows = take_rows(X, np.arange(min(count_rows(X), 2)))
        answers = as_pandas(foreign.predict(rows))
        names, values = _names_of(answers), as_columns(answers, rows, "estimator")
        own = getattr(foreign.model, "classes_", None)
        if classes is None and own is not None:
            classes = own
        else:
            if classes is None:
                classes = _named(names, labels) if len(names) > 1 else _implied(values, labels)
            _check_has_all(pd.Index(classes).tolist(), labels)
        check_classes(classes)
        known = pd.Index(classes)
        _check_order(known.tolist(), names)
        _check_order(known.tolist(), [] if own is None else list(own))
        return cls(foreign, known.to_numpy(), names, _are_labels(values))

    def predict_proba(self, X: Any) -> Floats:
        """Return a number for each row and class, which is larger for a likelier class."""
        answers = as_pandas(self.foreign.predict(X))
        if _names_of(answers) != self.names:
            raise ValueError(f"estimator gave the columns {self.names} before, but now {_names_of(answers)}.")
        values = as_columns(answers, X, "estimator")
        if self.may_give_labels and _are_labels(values):
            return self._of_labels(values[:, 0])
        if values.dtype.kind not in "biuf":
            raise ValueError(f"estimator must give probabilities or labels; got {values[0].tolist()}.")
        values = values.astype(float)
        return values if values.shape[1] != 1 else self._of_second_class(values[:, 0])

    def _of_labels(self, predicted: np.ndarray) -> Floats:
        known = self.classes_.tolist()
        unknown = [label for label in pd.unique(predicted).tolist() if label not in known]
        if unknown:
            raise ValueError(
                f"estimator predicts the label {unknown[0]!r}, which is not among {known}. "
                "Let it give the labels of y, and pass Model(estimator, classes=[...]) if y lacks some."
            )
        return (predicted[:, None] == self.classes_).astype(float)

    def _of_second_class(self, column: Floats) -> Floats:
        is_margin = self.foreign.method == "decision_function"
        is_outside = not is_margin and ((column < 0) | (column > 1)).any()
        if len(self.classes_) != 2 or is_outside:
            raise ValueError(
                "A single column of floats must be the probability of the second of two classes, but the classes are "
                f"{self.classes_.tolist()} and estimator gave {column.min():g} to {column.max():g}. "
                "Let it give a probability for each class, or labels as integers or text."
            )
        return np.column_stack([-column if is_margin else 1 - column, column])


def _are_labels(values: np.ndarray) -> bool:
    return values.shape[1] == 1 and values.dtype.kind != "f"


def _names_of(answers: Any) -> list[Any]:
    """The numbers that pandas gives to columns by default name nothing."""
    if isinstance(answers, pd.Series):
        return [answers.name] if isinstance(answers.name, str) else []
    names = answers.columns.tolist() if isinstance(answers, pd.DataFrame) else []
    return [] if names == list(range(len(names))) else names


def _named(names: list[Any], labels: np.ndarray) -> list[Any]:
    """The header of a CSV file is read as text, also where the labels are numbers."""
    numbers = pd.to_numeric(pd.Series(names), errors="coerce")
    are_numbers = pd.Index(labels.tolist()).dtype.kind in "iuf" and numbers.notna().all()
    return numbers.tolist() if are_numbers else names


def _implied(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Unnamed columns are those of the labels 0, 1, 2 and so on. With one missing, they might start at 1."""
    labels = np.sort(labels)
    if _are_labels(values):
        return labels
    if labels.tolist() != list(range(max(values.shape[1], 2))):
        raise ValueError(
            f"estimator gives {values.shape[1]} column(s), and does not say which is for which label. "
            f"y has the labels {labels.tolist()[:20]}. {_REMEDY}"
        )
    return labels


def _check_has_all(classes: list[Any], labels: np.ndarray) -> None:
    unknown = [label for label in labels.tolist() if label not in classes]
    if unknown:
        raise ValueError(f"y has the label {unknown[0]!r}, but the columns of estimator are for {classes}. {_REMEDY}")


def _check_order(classes: list[Any], names: list[Any]) -> None:
    """A model's own name for a column must not be the label of another."""
    texts = [str(label) for label in classes]
    # A single column is that of the last class.
    for name, text in zip(reversed(names), reversed(texts), strict=False):
        if str(name) != text and str(name) in texts:
            raise ValueError(f"estimator calls its column(s) {names}, which contradicts the order {classes}. {_REMEDY}")
