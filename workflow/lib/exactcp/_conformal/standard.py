"""Full conformal prediction by its definition: every left-out example costs a refit. The baseline and the oracle."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag, Joined, without
from exactcp._conformal.models import ClassificationModel, RegressionModel
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.refits import Refits
from exactcp._conformal.regions import Targets
from exactcp._conformal.stretches import Stretch
from exactcp._conformal.ties import Tolerance

Score = Callable[[Bag, Floats, Any], float]
AllScores = Callable[[Bag], Floats]


def map_processes(work: Callable[..., Any], tasks: Iterable[tuple[Any, ...]], n_jobs: int) -> Iterator[Any]:
    """Yield `work(*task)` in order. Refits are many short steps of Python, which threads cannot share out."""
    if n_jobs == 1:
        return (work(*task) for task in tasks)
    return Parallel(n_jobs, max_nbytes=None, return_as="generator")(delayed(work)(*task) for task in tasks)


def left_out_score(score: Score, bag: Bag, i: int) -> float:
    return score(bag._replace(X=without(bag.X, i), y=without(bag.y, i)), bag.X[i], bag.y[i])


class StandardClassification(ClassificationModel):
    def __init__(self, bag: Bag, score: Score, tolerance: Tolerance, all_scores: AllScores | None = None) -> None:
        """`all_scores`, if given, returns the left-out score of every example of a bag at once."""
        self.bag, self.score, self.tolerance, self.all_scores = bag, score, tolerance, all_scores

    def scores(self, X: Floats, n_jobs: int, reference: Reference | None = None) -> Iterator[Floats]:
        tasks = [(x, reference and reference.take([row])) for row, x in enumerate(X)]
        return map(np.array, self.under_each_label(self._scores, tasks, n_jobs))

    def under_each_label(self, work: Callable[..., Floats], tasks: list[Any], n_jobs: int) -> Iterator[list[Floats]]:
        """Yield for each task `work(label, *task)` under every label."""
        cells = map_processes(work, [(label, *task) for task in tasks for label in range(self.bag.n_classes)], n_jobs)
        return iter(lambda: list(islice(cells, self.bag.n_classes)), [])

    def tally(self, X: Floats, reference: Reference, n_jobs: int) -> Tally:
        return reference.tally((scores, self.tolerance) for scores in self.scores(X, n_jobs, reference))

    def _scores(self, label: int, x: Floats, reference: Reference | None) -> Floats:
        bag, places = Joined(self.bag, x).under(label)
        if self.all_scores is not None:
            return self.all_scores(bag)[places]
        # No refit is spent on an example outside the reference.
        weights = 1 if reference is None else reference.weights(0)
        wanted = np.append(np.broadcast_to(weights, (bag.n_classes, len(self.bag.y)))[label], 1)
        return np.array([left_out_score(self.score, bag, i) if wanted[j] else np.nan for j, i in enumerate(places)])

    def refits(self, x: Floats) -> Refits:
        joined = Joined(self.bag, x)
        by_label = [joined.under(label) for label in range(self.bag.n_classes)]
        return Refits(partial(self._refit, by_label), len(by_label), len(self.bag.y) + 1)

    def _refit(self, by_label: list[tuple[Bag, Ints]], label: int, i: int) -> float:
        bag, places = by_label[label]
        return left_out_score(self.score, bag, places[i])


class StandardRegression(RegressionModel):
    """For a prediction that is a weighted sum of the bag's targets, so that each residual is a line."""

    def __init__(self, bag: Bag, weights: Callable[[Floats, Floats], Floats], targets: Targets) -> None:
        self.bag, self.weights, self.targets = bag, weights, targets

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        return np.array([self.weights(self.bag.X, x) @ self.targets.values for x in X]) + self.targets.offset

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        return map_processes(self._stretches, [(x,) for x in X], n_jobs)

    def refits(self, x: Floats) -> Refits:
        return Refits(lambda _, i: self._left_out(x, i), 1, len(self.bag.y) + 1)

    def _stretches(self, x: Floats) -> list[Stretch]:
        y = self.targets.values
        known, weight = np.array([self._left_out(x, i) for i in range(len(y) + 1)]).T
        prediction = known[-1]
        return [Stretch(prediction, y - known[:-1] - weight[:-1] * prediction, -weight[:-1])]

    def _left_out(self, x: Floats, i: int) -> tuple[float, float]:
        """Predict example i from the others and x: the part from known targets, and the weight of x's target."""
        X, y = self.bag.X, self.targets.values
        if i == len(y):
            return float(self.weights(X, x) @ y), 0.0
        weights = self.weights(_swapped(X, i, x), X[i])
        return float(weights @ _swapped(y, i, 0)), weights[i]


def _swapped(values: Any, i: int, replacement: Any) -> Any:
    copy = values.copy()
    copy[i] = replacement
    return copy
