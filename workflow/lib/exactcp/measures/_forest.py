"""A random forest as a measure for classes."""

from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Floats
from exactcp._checks import check_count
from exactcp._conformal.bag import Bag
from exactcp._conformal.ties import Tolerance
from exactcp._forest.classification import TOLERANCE, JoinedClassification, RegrownClassification, Shares
from exactcp._frames.columns import Columns
from exactcp._frames.derived import bag_with_derived, with_derived
from exactcp.measures._base import ClassificationMeasure, Measure


def read_table(X: Any, x: Any, measure: Measure) -> tuple[Bag, Floats]:
    """Return a bag of raw rows, as yet without targets, and one more row, as the measure sees them."""
    owner = type(measure).__name__
    columns, rows = Columns.of(X, "table", owner)
    columns, row = columns.read(pd.DataFrame([list(x)], columns=columns.names), owner)
    columns = columns.with_categories_of(rows)
    bag = Bag(columns.standard(rows), None, categorical=columns.categorical)
    if not measure._takes_derived:
        return bag, columns.standard(row)[0]
    columns = columns.with_texts_of(np.vstack([rows, row]))
    return bag_with_derived(bag, columns), with_derived(columns.standard(row), columns)[0]


class Forest(ClassificationMeasure):
    """How small a share a random forest gives to an example's label.

    The score is ``−(the label's mean share in the example's leaves)``, over the trees that were grown without the
    example. Examples with the same features count too. Each tree is a function of the set of its examples, so the
    optimized form regrows only what a test row changes, and gives the p-values of a whole new forest. `partial_fit`
    and `forget` update the trees.

    It takes a raw frame, with categories, gaps, dates and any scales. The estimator's `random_state` seeds the trees.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. At least two are grown, since an example needs one that lacks it and one that has it.

    Examples
    --------
    >>> from exactcp import FullConformalClassifier
    >>> X, y = [[i] for i in range(20)], ["low"] * 10 + ["high"] * 10
    >>> FullConformalClassifier(Forest(), random_state=0).fit(X, y).predict([[2.5], [17.5]]).tolist()
    ['low', 'high']
    """

    _reads = "table"
    _leaves_out_copies = True
    _predicts_classes = True

    def __init__(self, n_estimators: int = 100) -> None:
        self.n_estimators = n_estimators

    def _check(self) -> None:
        check_count("n_estimators", self.n_estimators)

    def score(self, X: Any, y: Any, x: Any, label: Any) -> float:
        """Return minus the label's share for the row `x`, in the forest of (X, y) with seed 0."""
        bag, row = read_table(X, x, self)
        labels, classes = pd.factorize(pd.Series([*y, label]))
        model = RegrownClassification(bag._replace(y=labels[:-1], n_classes=len(classes)), self.n_estimators)
        return -float(model.shares_with(row, labels[-1], 1)[-1, labels[-1]])

    def _tolerance(self, bag: Bag) -> Tolerance:
        return TOLERANCE

    def _standard(self, bag: Bag, n_jobs: int) -> RegrownClassification:
        return RegrownClassification(bag, self.n_estimators)

    def _optimized(self, bag: Bag, n_jobs: int) -> JoinedClassification:
        return JoinedClassification(bag, self.n_estimators, n_jobs)

    def _inductive(self, bag: Bag, n_jobs: int) -> Shares:
        return Shares(bag, self.n_estimators, n_jobs)
