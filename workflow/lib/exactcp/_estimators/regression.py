"""What both conformal regressors predict."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from exactcp._arrays import Floats, Ints
from exactcp._checks import check_magnitude
from exactcp._conformal.bag import Bag
from exactcp._conformal.levels import count_needed
from exactcp._conformal.regions import Lines, p_values, regions
from exactcp._estimators.base import ConformalEstimator, Levels, by_level, read_levels
from exactcp._jit.threads import one_blas_thread
from exactcp.measures import KNNResidual


class ConformalRegressor(RegressorMixin, ConformalEstimator):
    _default_measure = KNNResidual

    @property
    def _n_scores(self) -> int:
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> Floats:
        """Return the measure's point predictions, each of which has the p-value 1."""
        with one_blas_thread():
            points = self._points(X)
            return self._model.predict(points, self._threads)

    def predict_p(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return the p-value of the target `y[i]` for each row `X[i]`."""
        with one_blas_thread():
            points = self._points(X)
            targets = self._read_targets(y, len(points))
            return np.array(self._from_lines(points, lambda rows, lines: p_values(lines, targets[rows])))

    def predict_region(self, X: ArrayLike, confidence_level: Levels = 0.9) -> list[Any]:
        """Return for each row the targets with p > 1 − `confidence_level`, as an array of shape (pieces, 2).

        The pieces are closed, disjoint and ascending, and may be single points or unbounded. With a list of
        levels, each row gets a list of such arrays.
        """
        return [list(row) if np.ndim(confidence_level) else row[0] for row in self._regions(X, confidence_level)]

    def predict_interval(self, X: ArrayLike, confidence_level: Levels = 0.9) -> Floats:
        """Return the hull of each region, of shape (rows, 2). A list of levels adds a last axis."""
        rows = self._regions(X, confidence_level)
        hulls = np.array([[(region[0, 0], region[-1, 1]) for region in row] for row in rows])
        return by_level(list(hulls.swapaxes(0, 1)), confidence_level)

    def _regions(self, X: ArrayLike, confidence_level: Levels) -> list[tuple[Floats, ...]]:
        with one_blas_thread():
            points = self._points(X)
            levels = read_levels(confidence_level, self._n_scores, "the intervals are infinite")
            needed = [count_needed(level, self._n_scores) for level in levels]
            return self._from_lines(
                points, lambda _, lines: zip(*(regions(lines, count) for count in needed), strict=True)
            )

    def _from_lines(self, points: Floats, answer: Callable[[Ints, Lines], Iterable[Any]]) -> list[Any]:
        answers = [None] * len(points)

        def keep(rows: Ints, lines: Lines) -> None:
            for row, result in zip(rows.tolist(), answer(rows, lines), strict=True):
                answers[row] = result

        self._model.lines(points, keep, self._threads)
        return answers

    def _read_targets(self, y: ArrayLike | None, n_rows: int) -> Floats:
        column = self._column(y, n_rows)
        try:
            targets = column.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"y must hold numbers: {error}") from None
        check_magnitude("y", targets)
        return targets

    def _make_bag(self, points: Floats, y: Floats) -> Bag:
        return Bag(points, y, seed=self._seed)
