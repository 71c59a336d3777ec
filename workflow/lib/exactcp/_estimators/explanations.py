"""Why a fit answers as it does, in the user's own columns. Each part is learnt when it is first needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats
from exactcp._conformal.bag import Bag
from exactcp._estimators.fitted import Fitted
from exactcp._explain import phrases
from exactcp._explain.drivers import ClassDrivers, TargetDrivers, WidthDrivers, usual_rows
from exactcp._explain.similar import Similar
from exactcp._explain.unusual import Unusual
from exactcp._frames.derived import own_columns
from exactcp._jit.threads import one_blas_thread
from exactcp._recent import Recent

Part = TypeVar("Part")

NEEDS_DEFAULT = "Explanations need the default measure: Auto for classes, or AutoResidual for regression."
# As logarithms: how much wider than usual an interval must be, and how much wider a reason must make it.
_WIDE, _REASON = np.log(1.15), np.log(1.08)


def can_explain(measure: Any) -> bool:
    """The measures that widen their answers are those with a `glance`."""
    return measure._widens


def explanation_columns(is_regression: bool) -> list[str]:
    columns = ["unusual", "similar", "drivers"]
    return [*columns, "wide_because"] if is_regression else columns


def explainer_of(fitted: Fitted) -> "Explainer":
    if not can_explain(fitted.settings.measure):
        raise ValueError(NEEDS_DEFAULT)
    fitted.check_calibrated()
    return Explainer(fitted)


@dataclass(frozen=True)
class Explainer:
    fitted: Fitted

    @property
    def can_find_unusual(self) -> bool:
        return self._unusual is not None

    def unusual(self, X: Any) -> pd.DataFrame:
        """Mark in each unusual row the columns that make it so."""
        return pd.DataFrame(self._unusual_cells(self.fitted.points_of(X)), columns=self.fitted.columns.names)

    def importances(self, n_jobs: int) -> pd.Series:
        with one_blas_thread():
            return pd.Series(self._drivers(n_jobs).importances, self.fitted.columns.names, name="importance", copy=True)

    def explained(
        self, X: Any, answers: pd.DataFrame, level: float, example_names: Sequence[Any] | None = None, n_jobs: int = 1
    ) -> pd.DataFrame:
        """Return the answers for X, with their explanations. X is None if there are no rows."""
        is_regression = self.fitted.classes is None
        names = explanation_columns(is_regression)
        if X is None:
            columns: list[Any] = [[]] * len(names)
        else:
            with one_blas_thread():
                points = self.fitted.points_of(X)
                columns = [
                    self._unusual_cells(points).any(axis=1),
                    self._similar_texts(points, example_names, n_jobs),
                    self._driver_texts(points, answers["prediction"], n_jobs),
                ]
                if is_regression:
                    widths = (answers["upper"] - answers["lower"]).to_numpy()
                    columns.append(self._width_texts(points, widths, level, n_jobs))
        added = pd.DataFrame(dict(zip(names, columns, strict=True)), index=answers.index)
        return pd.concat([answers, added.astype(dict.fromkeys(names, str) | {"unusual": bool})], axis=1)

    @cached_property
    def _names(self) -> list[str]:
        columns = self.fitted.columns
        if columns.names is None:
            return [f"column {position}" for position in range(len(columns.kinds))]
        return list(map(phrases.item, columns.names))

    def _learnt(self, name: str, learn: Callable[[], Part]) -> Part:
        return self.fitted.recent.get("explanations", Recent).get(name, learn)

    @property
    def _unusual(self) -> Unusual | None:
        return self._learnt("unusual", lambda: Unusual.fit(self._distinct_examples()))

    def _distinct_examples(self) -> Bag:
        """Return the user's own columns. Copies would make a new row look more alone than an example."""
        fitted, examples = self.fitted, self.fitted.all_examples
        if examples.clusters is None and fitted.draw.members is not None:
            examples = examples.take(fitted.draw.members)
        rows, columns = fitted.columns.standard(examples.X), fitted.columns
        # The labels take no part, not even in the order.
        outcomes = np.zeros(len(rows))
        return Bag(
            rows, outcomes, seed=fitted.settings.seed, categorical=columns.categorical, clusters=examples.clusters
        )

    def _unusual_cells(self, points: Floats) -> Bools:
        own = points[:, : self.fitted.columns.count]
        return np.zeros(own.shape, bool) if self._unusual is None else self._unusual.cells(own)

    def _drivers(self, n_jobs: int) -> Any:
        bag, model = self.fitted.bag, self.fitted.model
        if bag.classes is None:
            return self._learnt("drivers", lambda: TargetDrivers.fit(bag, self._glance(n_jobs), n_jobs))
        return self._learnt("drivers", lambda: ClassDrivers.fit(bag, partial(model.glance, n_jobs=n_jobs), n_jobs))

    def _glance(self, n_jobs: int) -> Callable[[Floats, float], Floats]:
        model, scale = self.fitted.model, self.fitted.settings.scale
        return lambda X, level: scale.back(model.glance(X, level, n_jobs))

    def _driver_texts(self, points: Floats, predictions: pd.Series, n_jobs: int) -> list[str]:
        drivers, classes = self._drivers(n_jobs), self.fitted.classes
        if classes is None:
            effects = drivers.effects(points)
        else:
            effects = drivers.effects(points, pd.Index(classes).get_indexer(predictions))
        return phrases.drivers(effects, drivers.least_effect, self._names)

    def _similar_texts(self, points: Floats, example_names: Sequence[Any] | None, n_jobs: int) -> list[str]:
        fitted, drivers = self.fitted, self._drivers(n_jobs)
        positions = fitted.given_positions
        if positions is None:
            return [""] * len(points)

        def learn() -> Similar:
            examples = fitted.points(fitted.all_examples.X[: len(positions)])
            return Similar.fit(examples, usual_rows(fitted.bag), drivers.stand_in, drivers.importances)

        return phrases.similar(positions[self._learnt("similar", learn).nearest(points, n_jobs)], example_names)

    def _width_texts(self, points: Floats, widths: Floats, level: float, n_jobs: int) -> list[str]:
        drivers = self._learnt("widths", lambda: WidthDrivers.fit(self.fitted.bag, self._glance(n_jobs), n_jobs))
        effects = drivers.effects(points)
        excesses = drivers.excesses(widths, level)
        # What the cells' values do not account for comes of their being unfamiliar, or of the row's group.
        is_widened = excesses - effects.sum(axis=1) >= _WIDE
        unfamiliar = self._unfamiliar_cells(points, n_jobs)
        has_groups = self.fitted.strata.groups is not None

        texts = []
        for row, columns in enumerate(phrases.largest(effects, _REASON)):
            of_cells = unfamiliar.get(row, {}) if is_widened[row] else {}
            reasons = list(of_cells.values())
            if excesses[row] >= _WIDE:
                reasons += [self._reason(points[row], column) for column in columns if column not in of_cells]
                if has_groups and is_widened[row] and not reasons:
                    reasons = ["its group"]
            texts.append("too few examples" if np.isinf(widths[row]) else phrases.listed(reasons))
        return texts

    def _reason(self, point: Floats, column: int) -> str:
        name = self._names[column]
        return f"lacks {name}" if np.isnan(point[column]) else name

    def _unfamiliar_cells(self, points: Floats, n_jobs: int) -> dict[int, dict[int, str]]:
        """Return words for such cells by row and column, from the most important, without those that count little."""
        found = self.fitted.familiar.unfamiliar(points)
        owners, importances = own_columns(self.fitted.bag), self._drivers(n_jobs).importances
        categorical = np.asarray(self.fitted.columns.categorical)
        by_row = {}
        for row, cells in zip(found.rows.tolist(), found.cells, strict=True):
            sizes = np.zeros((1, len(importances)))
            sizes[0, owners[cells]] = importances[owners[cells]] + 1e-9
            (columns,) = phrases.largest(sizes, 1e-9)
            by_row[row] = {
                column: phrases.of_cell(self._names[column], np.isnan(points[row, column]), categorical[column])
                for column in columns
            }
        return by_row
