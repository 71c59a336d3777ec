"""Why a model answers as it does, in the user's own columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._explain import phrases
from exactcp._explain.drivers import ClassDrivers, TargetDrivers, WidthDrivers, widths_of
from exactcp._explain.similar import Similar
from exactcp._explain.unusual import Unusual
from exactcp._frames.columns import Columns
from exactcp._frames.schema import CATEGORY
from exactcp._jit.threads import one_blas_thread
from exactcp._recent import Recent

Part = TypeVar("Part")

_LEVEL = 0.9  # of the intervals that the stand-ins learn from
# As logarithms: how much wider than usual an interval must be, and how much wider a column must make it.
_WIDE, _REASON = np.log(1.15), np.log(1.08)
_LEAST_IMPORTANCE = 1e-9
_SHARE_OF_EXCESS = 1 / 3  # that makes a lesser effect the reason, where there is no other


def explanation_columns(is_regression: bool) -> list[str]:
    columns = ["unusual", "similar", "drivers"]
    return [*columns, "wide_because"] if is_regression else columns


class Trial(NamedTuple):
    """Rows that a model can be asked about."""

    bag: Bag
    glance: Callable[[float], Floats]  # gives the model's own `glance` at them, for a level


class Explainer(ABC):
    """A subclass gives the rows and the model. Each part is learnt when it is first needed, and kept in `learnt`."""

    def __init__(self, columns: Columns, classes: Any, has_groups: bool, learnt: dict[str, Any], n_jobs: int) -> None:
        self.columns, self.classes, self.has_groups = columns, classes, has_groups
        self.learnt, self.n_jobs = learnt, n_jobs

    @abstractmethod
    def _points(self, X: Any) -> Floats:
        """Return the user's rows as they would stand in a bag."""

    @abstractmethod
    def _ordinary(self) -> Bag:
        """Return the examples that an ordinary row is like, with the columns of `_judged`."""

    def _judged(self, points: Floats) -> Floats:
        """Return the cells that can make a row unusual."""
        return points[:, : self.columns.count]

    @abstractmethod
    def _examples(self) -> tuple[Floats, Ints] | None:
        """Return the examples that a row may be similar to, and their positions, if those are known."""

    @abstractmethod
    def _mixed(self) -> Trial:
        """Return rows that mix the cells of several examples."""

    @abstractmethod
    def _usual(self) -> Trial:
        """Return a sample of the rows that the model is meant for."""

    @abstractmethod
    def _unfamiliar(self, points: Floats) -> Bools:
        """Mark in the user's columns the cells that a model can have learnt nothing of."""

    def _leads(self, X: Any, level: float) -> Floats | float:
        """Return the logarithm of how much wider each row's interval is for lying ahead in time."""
        return 0.0

    @property
    def can_find_unusual(self) -> bool:
        return self._unusual is not None

    def unusual(self, X: Any) -> pd.DataFrame:
        """Mark in each unusual row the columns that make it so."""
        return pd.DataFrame(self._unusual_cells(self._points(X)), columns=self.columns.headings)

    def importances(self) -> pd.Series:
        with one_blas_thread():
            return pd.Series(self._drivers.importances, self.columns.headings, name="importance", copy=True)

    def explained(self, X: Any, answers: pd.DataFrame, level: float, numbers: Ints | None = None) -> pd.DataFrame:
        """Return the answers for X, which is None if it has no rows, with their explanations.

        `numbers` may give each example another one than its position.
        """
        names = explanation_columns(self.classes is None)
        with one_blas_thread():
            columns = [[]] * len(names) if X is None else self._explanations(X, answers, level, numbers)
        added = pd.DataFrame(dict(zip(names, columns, strict=True)), index=answers.index)
        return pd.concat([answers, added.astype(dict.fromkeys(names, str) | {"unusual": bool})], axis=1)

    def _explanations(self, X: Any, answers: pd.DataFrame, level: float, numbers: Ints | None) -> list[Any]:
        points = self._points(X)
        are_unfamiliar = self._unfamiliar(points)
        columns = [
            self._unusual_cells(points).any(axis=1),
            self._similar_texts(points, numbers),
            self._driver_texts(points, are_unfamiliar, answers["prediction"]),
        ]
        if self.classes is None:
            widths = (answers["upper"] - answers["lower"]).to_numpy()
            columns.append(self._width_texts(points, are_unfamiliar, widths, self._leads(X, level), level))
        return columns

    @cached_property
    def _names(self) -> list[str]:
        if self.columns.names is None:
            return [f"column {number}" for number in self.columns.headings]
        return list(map(phrases.item, self.columns.names))

    def _once(self, name: str, learn: Callable[[], Part]) -> Part:
        if name not in self.learnt:
            self.learnt[name] = learn()
        return self.learnt[name]

    @property
    def _unusual(self) -> Unusual | None:
        return self._once("unusual", lambda: Unusual.fit(self._ordinary()))

    def _unusual_cells(self, points: Floats) -> Bools:
        cells = self._judged(points)
        return np.zeros(cells.shape, bool) if self._unusual is None else self._unusual.cells(cells)

    @cached_property
    def _lesson(self) -> tuple[Bag, Floats, Floats]:
        """The mixed rows, the model's glance at them, and the usual rows."""
        mixed = self._mixed()
        return mixed.bag, mixed.glance(_LEVEL), self._usual().bag.X

    @property
    def _drivers(self) -> Any:
        def learn() -> TargetDrivers | ClassDrivers:
            if self.classes is None:
                return TargetDrivers.fit(*self._lesson, self.n_jobs)
            return ClassDrivers.fit(*self._lesson, self._usual().glance(_LEVEL).argmax(axis=1), self.n_jobs)

        return self._once("drivers", learn)

    def _driver_texts(self, points: Floats, are_unfamiliar: Bools, predictions: pd.Series) -> list[str]:
        if self.classes is None:
            effects = self._drivers.stand_in.effects(points)
        else:
            effects = self._drivers.effects(points, pd.Index(self.classes).get_indexer(predictions))
        # A far number has a direction, but the stand-in has never met a new gap or category.
        has_no_size = np.isnan(points[:, : self.columns.count]) | np.asarray(self.columns.categorical)
        effects[are_unfamiliar & has_no_size] = 0
        return phrases.drivers(effects, self._drivers.least_effect, self._names)

    def _similar_texts(self, points: Floats, numbers: Ints | None) -> list[str]:
        def learn() -> Similar | None:
            examples = self._examples()
            if examples is None:
                return None
            return Similar.fit(*examples, self._drivers.stand_in, self._drivers.importances)

        similar = self._once("similar", learn)
        if similar is None:
            return [""] * len(points)
        positions = similar.nearest(points, self.n_jobs)
        return phrases.similar(positions if numbers is None else numbers[positions])

    def _width_texts(
        self, points: Floats, are_unfamiliar: Bools, widths: Floats, leads: Floats | float, level: float
    ) -> list[str]:
        drivers = self._once("widths", lambda: WidthDrivers.fit(*self._lesson, self.n_jobs))
        by_level: Recent[Floats] = self._once("by level", Recent)
        usual_widths = by_level.get(level, lambda: widths_of(self._usual().glance(level)))
        excesses = drivers.excesses(widths, usual_widths)
        # The distance in time counts as one more column.
        effects = np.column_stack([drivers.effects(points), np.broadcast_to(leads, len(points))])
        are_unfamiliar = np.pad(are_unfamiliar, [(0, 0), (0, 1)])

        # What the cells' values do not account for comes of their being unfamiliar, or of the row's group.
        is_widened = excesses - effects.sum(axis=1) >= _WIDE
        are_to_blame = are_unfamiliar & is_widened[:, None]
        importances = np.append(self._drivers.importances, 0) + _LEAST_IMPORTANCE
        to_blame = phrases.largest(are_to_blame * importances, _LEAST_IMPORTANCE)
        widening = phrases.largest(effects * ~are_unfamiliar, _REASON)

        def reasons(row: int) -> list[str]:
            def named(columns: list[int]) -> list[str]:
                return [self._reason(points[row], column, are_unfamiliar[row, column]) for column in columns]

            if np.isinf(widths[row]):
                return [*named(to_blame[row]), "too few examples"]
            if to_blame[row] or widening[row]:
                return named(to_blame[row] + widening[row])
            if self.has_groups and is_widened[row]:
                return ["its group"]
            if effects[row].max() >= _SHARE_OF_EXCESS * excesses[row]:
                return named([int(effects[row].argmax())])
            return ["no single column"]

        # An unfamiliar cell is named even in a row whose intervals are otherwise narrow, as a small shop's are.
        is_wide = (excesses >= _WIDE) | are_to_blame.any(axis=1)
        return [phrases.listed(reasons(row)) if wide else "" for row, wide in enumerate(is_wide.tolist())]

    def _reason(self, point: Floats, column: int, is_unfamiliar: bool) -> str:
        if column == len(self._names):
            return "far ahead"
        name = self._names[column]
        if np.isnan(point[column]):
            return f"lacks {name}"
        if not is_unfamiliar:
            return name
        return f"new {name}" if self.columns.kinds[column] == CATEGORY else f"{name} beyond the examples"
