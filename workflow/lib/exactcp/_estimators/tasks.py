"""What differs between classes, targets and anomalies: how y is read, and how a measure gets to see it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._checks import check_magnitude
from exactcp._conformal.bag import Bag
from exactcp._estimators.label_order import classes_in_order, order_of
from exactcp._estimators.labels import check_labels, distinct_labels, join_labels, number_labels, read_column
from exactcp._estimators.target_scales import TargetScale
from exactcp._frames.cells import kind_of
from exactcp._frames.schema import DATE, DURATION
from exactcp._frames.times import in_days


@dataclass(frozen=True)
class Task(ABC):
    owner: str  # the name of the estimator's class, for messages
    if_too_few: ClassVar[str]  # what becomes of a level for which there are too few examples
    for_later_rows: ClassVar[str | None] = None  # the class that answers rows which are later than the examples

    @abstractmethod
    def read(self, y: Any, n_rows: int) -> np.ndarray:
        """Return y checked, as an array of our own."""

    @abstractmethod
    def with_outcomes(self, bag: Bag, scale: TargetScale, declared: Any) -> Bag:
        """Turn the user's labels or targets in a bag into those that a measure sees."""

    def joined(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.concatenate([old, new])

    def label_order(self, y: Any) -> np.ndarray | None:
        return None

    def is_time(self, y: Any) -> bool:
        return False

    def check_kind(self, y: Any, was_time: bool) -> None:
        if not was_time and self.is_time(y):
            raise ValueError("y held numbers in fit, but now has times. Pass numbers in the unit that fit had.")

    def _column(self, y: Any, n_rows: int) -> np.ndarray:
        if y is None:
            raise ValueError(f"{self.owner} requires y to be passed, but the target y is None.")
        column = read_column(y)
        if len(column) != n_rows:
            raise ValueError(f"X and y have inconsistent numbers of samples: X has {n_rows} rows and y {len(column)}.")
        return column


class Classification(Task):
    if_too_few = "it rules out little or nothing"
    for_later_rows = "AdaptiveConformal"

    def read(self, y: Any, n_rows: int) -> np.ndarray:
        return check_labels(self._column(y, n_rows))

    def with_outcomes(self, bag: Bag, scale: TargetScale, declared: Any) -> Bag:
        classes = distinct_labels(bag.y) if declared is None else distinct_labels(bag.y, declared)
        if bag.label_order is not None:
            classes = classes_in_order(classes, bag.label_order)
        return bag._replace(y=number_labels(bag.y, classes), n_classes=len(classes), classes=classes)

    def joined(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return join_labels(old, new)

    def label_order(self, y: Any) -> np.ndarray | None:
        return order_of(y)


class Regression(Task):
    if_too_few = "the intervals are infinite"
    for_later_rows = "ConformalForecaster"

    def read(self, y: Any, n_rows: int) -> Floats:
        column = self._column(y, n_rows)
        if pd.isna(column).any():
            raise ValueError("Input y contains NaN or another missing value.")
        try:
            targets = in_days(pd.Series(column)) if self.is_time(column) else column.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"y must hold numbers: {error}") from None
        check_magnitude("y", targets)
        return targets

    def with_outcomes(self, bag: Bag, scale: TargetScale, declared: Any) -> Bag:
        return bag._replace(y=scale.of_examples(bag.y))

    def is_time(self, y: Any) -> bool:
        first = np.asarray(y).ravel()[:1]
        return first.dtype.kind in "MmO" and kind_of(pd.Series(first)) in (DATE, DURATION)


class AnomalyDetection(Task):
    """All rows are of one class."""

    if_too_few = "it flags little or nothing"

    def read(self, y: Any, n_rows: int) -> Ints:
        return np.zeros(n_rows, dtype=np.intp)

    def with_outcomes(self, bag: Bag, scale: TargetScale, declared: Any) -> Bag:
        return bag._replace(n_classes=1, classes=np.arange(1))
