"""What `ModelResidual` and `ModelQuantiles` share: the user's regressors, fitted once or for each cell of a grid."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from exactcp._arrays import Floats
from exactcp._checks import check_magnitude
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import Bands, Predictor, RegressionModel
from exactcp._conformal.regions import Targets, centre_targets
from exactcp._conformal.stretches import Stretch
from exactcp._frames.rows import count_rows, own_rows, take_rows
from exactcp.measures._base import RegressionMeasure
from exactcp.measures._model_foreign import as_columns
from exactcp.measures._model_grid import Cell, fixed_cells, learnt_cells
from exactcp.measures._model_keys import canonical_order, row_keys
from exactcp.measures._model_refits import JoinedRows, ModelMeasure, as_row, joined_with_each

MOST_GRID_VALUES = 10_000


class ModelRegression(ModelMeasure, RegressionMeasure):
    """Its `_outputs` have a row for each row of X, with its centre and spread, and its margin if there are any."""

    _kind = "regressor"

    grid: Any

    def score(self, X: Any, y: Any, x: Any, target: float) -> float:
        """Return the score of (x, target) from what is fitted on the bag (X, y) and on that example."""
        bag = Bag(own_rows(X), np.asarray(y, dtype=float))
        return _Refitted(self, bag).own_score(as_row(x, bag.X), target)

    def _check(self) -> None:
        self._check_models()
        values = np.asarray(self.grid)
        is_count = isinstance(self.grid, Integral) and 2 <= values <= MOST_GRID_VALUES
        is_list = values.ndim == 1 and values.dtype.kind in "iuf" and 0 < len(values) <= MOST_GRID_VALUES
        if not (is_count or is_list):
            raise ValueError(
                f"grid must be a number of steps from 2 to {MOST_GRID_VALUES:,}, or a list of at most that many "
                f"targets; got {self.grid!r}."
            )
        check_magnitude("grid", values.astype(float))

    def _targets(self, y: Floats) -> Targets:
        return centre_targets(y, shift=True, tolerance=1e-12)

    def _inductive(self, bag: Bag, n_jobs: int) -> Predictor:
        return _Fitted(self, bag)

    def _optimized(self, bag: Bag, n_jobs: int) -> RegressionModel:
        if self._is_frozen:
            # No row can change the models, so full CP is split CP in which every example calibrates.
            return self._calibrated(_Fitted(self, bag), bag.X, bag.y, n_jobs)
        return self._standard(bag, n_jobs)

    def _standard(self, bag: Bag, n_jobs: int) -> RegressionModel:
        return _Refitted(self, bag)


def predictions_of(models: dict[str, Any], name: str, X: Any) -> Floats:
    values = as_columns(models[name].predict(X), X, name)
    wanted = f"{name} must predict one finite number for each row"
    if values.shape[1] != 1 or values.dtype.kind not in "biuf":
        raise ValueError(f"{wanted}, but gave {values.shape[1]} column(s) of the type {values.dtype}.")
    predictions = values[:, 0].astype(float)
    are_finite = np.isfinite(predictions)
    if not are_finite.all():
        raise ValueError(f"{wanted}, but gave NaN or infinity for {np.sum(~are_finite):,} of {len(values):,} row(s).")
    return predictions


def _bands(outputs: Floats, targets: Targets) -> Bands:
    centres, *others = outputs.T.copy()
    return Bands(centres - targets.offset, *others)


class _Fitted(Predictor):
    def __init__(self, measure: ModelRegression, bag: Bag) -> None:
        self.measure, self.bag, self.targets = measure, bag, measure._targets(bag.y)
        self.models = measure._fitted(take_rows(bag.X, np.arange(len(bag.y))), bag.y.copy(), bag)
        self.taught = measure._worth_storing(self.models)

    def predict(self, X: Any, n_jobs: int) -> Floats:
        return self.measure._outputs(self.models, X, self.bag)[:, 0]

    def centred(self, X: Any, n_jobs: int) -> Floats:
        return self.bands(X, n_jobs).centres

    def bands(self, X: Any, n_jobs: int) -> Bands:
        return _bands(self.measure._outputs(self.models, X, self.bag), self.targets)


class _Refitted(RegressionModel):
    def __init__(self, measure: ModelRegression, bag: Bag) -> None:
        self.measure, self.bag, self.keys = measure, bag, row_keys(bag.X)
        self.targets = measure._targets(bag.y)
        order = canonical_order(self.keys, row_keys(bag.y), bag.seed)
        self.unrounded = _Fitted(measure, bag._replace(X=take_rows(bag.X, order), y=bag.y[order]))
        grid = np.asarray(measure.grid, dtype=float)
        self.cells = fixed_cells(grid) if grid.ndim else learnt_cells(bag.y, int(grid))

    def predict(self, X: Any, n_jobs: int) -> Floats:
        return self.unrounded.predict(X, n_jobs)

    def stretches(self, X: Any, n_jobs: int, at: Floats | None = None) -> Iterator[Iterable[Stretch]]:
        wanted = [self.cells] * count_rows(X) if at is None else [[self._cell_of(target)] for target in at]
        rows = zip(joined_with_each(self.bag.X, self.keys, X), wanted, strict=True)
        tasks = (self._task(joined, cell) for joined, cells in rows for cell in cells)
        outputs = self.measure._refits(tasks, sum(map(len, wanted)), n_jobs)
        for cells in wanted:
            yield [self._stretch(cell, next(outputs)) for cell in cells]
        next(outputs, None)  # lets the workers and the progress bar finish

    def _cell_of(self, target: float) -> Cell:
        return self.cells[bisect_right(self.cells, target, key=lambda cell: cell.low) - 1]

    def _task(self, joined: JoinedRows, cell: Cell) -> tuple[Any, ...]:
        rounded = np.append(cell.rounding(self.bag.y), cell.value)
        return joined, rounded, rounded.view(np.uint64), self.bag._replace(X=None, y=None)

    def _stretch(self, cell: Cell, outputs: Floats) -> Stretch:
        centres, spreads, margins = _bands(outputs, self.targets)
        residuals = self.bag.y - outputs[:-1, 0]
        return Stretch(centres[-1], residuals, np.zeros(len(residuals)), spreads, cell.low, cell.high, margins=margins)
