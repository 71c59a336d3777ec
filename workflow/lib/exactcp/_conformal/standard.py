"""Full conformal prediction by its definition: every left-out example costs a refit. The baseline and the oracle."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import LineConsumer
from exactcp._conformal.p_values import Tally, blank_tally, count_against
from exactcp._conformal.refits import Refits
from exactcp._conformal.regions import Lines
from exactcp.measures._base import ClassificationMeasure, RegressionMeasure


def _map_processes(work: Callable[..., Any], tasks: list[tuple[Any, ...]], n_jobs: int) -> list[Any]:
    """Refits are many short steps of Python, which threads cannot share out."""
    if n_jobs == 1:
        return [work(*task) for task in tasks]
    return Parallel(n_jobs, max_nbytes=None)(delayed(work)(*task) for task in tasks)


class StandardClassification:
    def __init__(self, measure: ClassificationMeasure, bag: Bag) -> None:
        self.measure, self.bag = measure, bag
        self.tolerance = measure._tolerance(bag)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(self.measure, bag)

    def tally(self, X: Floats, n_jobs: int) -> Tally:
        tally = blank_tally(len(X), self.bag.n_classes)
        cells = list(np.ndindex(tally.scores.shape))
        results = _map_processes(self._compare, [(X[row], label) for row, label in cells], n_jobs)
        for cell, result in zip(cells, results, strict=True):
            tally.scores[cell], tally.above[cell], tally.at_least[cell] = result
        return tally

    def refits(self, x: Floats) -> Refits:
        return Refits(partial(self._left_out, x), self.bag.n_classes, len(self.bag.y) + 1)

    def _compare(self, x: Floats, label: int) -> tuple[float, int, int]:
        n = len(self.bag.y)
        rivals = np.flatnonzero(self.bag.y == label).tolist() if self.bag.mondrian else range(n)
        score = self._left_out(x, label, n)
        return score, *count_against(np.array([self._left_out(x, label, i) for i in rivals]), score, self.tolerance)

    def _left_out(self, x: Floats, label: int, i: int) -> float:
        """Score example i against the others and (x, label). The last example is (x, label) itself."""
        X, y = self.bag.X, self.bag.y
        if i == len(y):
            return self.measure._score(self.bag, x, label)
        others = self.bag._replace(X=_swapped(X, i, x), y=_swapped(y, i, label))
        return self.measure._score(others, X[i], y[i])


class StandardRegression:
    def __init__(self, measure: RegressionMeasure, bag: Bag) -> None:
        self.measure, self.bag = measure, bag
        self.targets = measure._targets(bag.y)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(self.measure, bag)

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        return np.array([self.measure._weights(self.bag.X, x) @ self.targets.values for x in X]) + self.targets.offset

    def lines(self, X: Floats, consume: LineConsumer, n_jobs: int) -> None:
        for start in range(0, len(X), 64):
            tasks = [(x,) for x in X[start : start + 64]]
            for row, lines in enumerate(_map_processes(self._lines, tasks, n_jobs), start):
                consume(np.array([row]), lines)

    def refits(self, x: Floats) -> Refits:
        return Refits(lambda _, i: self._left_out(x, i), 1, len(self.bag.y) + 1)

    def _lines(self, x: Floats) -> Lines:
        y = self.targets.values
        known, weight = np.array([self._left_out(x, i) for i in range(len(y) + 1)]).T
        prediction = known[-1]
        return Lines.of_one_row(self.targets, prediction, y - known[:-1] - weight[:-1] * prediction, -weight[:-1])

    def _left_out(self, x: Floats, i: int) -> tuple[float, float]:
        """Predict example i from the others and x: the part from known targets, and the weight of x's target."""
        X, y = self.bag.X, self.targets.values
        if i == len(y):
            return float(self.measure._weights(X, x) @ y), 0.0
        weights = self.measure._weights(_swapped(X, i, x), X[i])
        return float(weights @ _swapped(y, i, 0)), weights[i]


def _swapped(values: Any, i: int, replacement: Any) -> Any:
    copy = values.copy()
    copy[i] = replacement
    return copy
