"""The synthetic data that every measure and variant is timed on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import make_classification, make_regression

GENERATORS = {"classification": make_classification, "regression": make_regression}


class Problem(NamedTuple):
    """Training examples and test objects."""

    X: NDArray[np.float64]
    y: NDArray[Any]
    X_test: NDArray[np.float64]

    def first(self, n: int) -> "Problem":
        """Return the problem with the first n training examples only."""
        return Problem(self.X[:n], self.y[:n], self.X_test)


def repetition_seed(seed: int, repetition: int) -> int:
    """Return a seed for one repetition that is unrelated to that of any other run or repetition."""
    return int(np.random.SeedSequence([seed, repetition]).generate_state(1)[0])


def make_problem(task: str, n: int, test_points: int, features: int, seed: int) -> Problem:
    """Draw n training examples and the test objects from scikit-learn's generator for the task."""
    X, y = GENERATORS[task](n_samples=n + test_points, n_features=features, random_state=seed)
    # Two different targets come first, so that even the smallest training set holds both classes.
    swap = [1, int(np.argmax(y != y[0]))]
    X[swap], y[swap] = X[swap[::-1]], y[swap[::-1]]
    X = np.ascontiguousarray(X)
    return Problem(X[:n], y[:n], X[n:])


def make_arrays(n: int, test_points: int, features: int, seed: int) -> dict[str, NDArray[Any]]:
    """Return a problem for each task, as named arrays for one npz file."""
    return {
        f"{task}_{name}": array
        for task in GENERATORS
        for name, array in make_problem(task, n, test_points, features, seed)._asdict().items()
    }


def problem_from(arrays: Mapping[str, NDArray[Any]], task: str) -> Problem:
    """Pick one task's problem out of the result of `make_arrays`."""
    return Problem(*(arrays[f"{task}_{name}"] for name in Problem._fields))
