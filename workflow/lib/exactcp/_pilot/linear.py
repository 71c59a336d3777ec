"""A linear trend: ridge regression on the scaled numbers, and on an indicator for each of the most frequent categories.

The other learners see a category by its mean target, which is blurred by whatever else moves that target.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._pilot.ridge import ridge
from exactcp._pilot.storable import storable
from exactcp._pilot.trend import Fits, Inputs, Lesson, Trend

_MOST_INDICATORS, _INDICATOR_SIZE = 200, 2.0


@storable
@dataclass(frozen=True)
class Linear(Trend):
    name = "linear ridge"

    numbers: Ints  # among the scaled columns
    columns: Ints  # of each indicator, in the raw table
    categories: Floats
    coefficients: Floats
    intercept: Floats

    @classmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, Fits]:
        rows = lesson.first_rows
        found = []
        for column in lesson.categorical.tolist():
            categories, counts = np.unique(rows.raw[:, column], return_counts=True)
            found += [(-count, column, each) for each, count in zip(categories, counts, strict=True) if each == each]
        _, columns, categories = np.reshape(sorted(found)[:_MOST_INDICATORS], (-1, 3)).T
        columns = columns.astype(int)

        basis = _basis(rows, lesson.numbers, columns, categories)
        fit = ridge(basis, lesson.Y[: len(basis)], slice(lesson.n_judges), lesson.clusters)
        return cls(lesson.numbers, columns, categories, fit.coefficients, fit.intercept), Fits(fit.left_out)

    def predict(self, rows: Inputs) -> Floats:
        return _basis(rows, self.numbers, self.columns, self.categories) @ self.coefficients + self.intercept


def _basis(rows: Inputs, numbers: Ints, columns: Ints, categories: Floats) -> Floats:
    indicators = _INDICATOR_SIZE * (rows.raw[:, columns] == categories)
    # A table may have nothing else.
    return np.column_stack([rows.scaled[:, numbers], indicators, np.zeros(len(indicators))])
