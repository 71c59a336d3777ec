"""The rows that `exactcp evaluate` holds out: random ones and, where the table has them, whole ids and the latest."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from exactcp._arrays import Ints
from exactcp._checks import warn
from exactcp._cli import shared
from exactcp._cli.terminal import progress
from exactcp._conformal.levels import examples_needed
from exactcp._evaluation.comparison import ADAPTIVE, Outcomes, compare
from exactcp._evaluation.folds import Fold, copies_among, cross_validate, draw_folds
from exactcp._evaluation.forward import latest_fold, periods, read_times, walk_forward
from exactcp._findings.findings import LATER, NEW_IDS, Findings
from exactcp._tabular import LoadedTable


class Trials:
    def __init__(self, table: LoadedTable, estimators: dict[str, Any], options: Namespace) -> None:
        self.table, self.estimators, self.options, self.level = table, estimators, options, options.level
        self.X, self.y = shared.features(table, options), np.asarray(table.y)
        self.details = ["prediction", "p"] if options.report else ["prediction"]

    def findings(self) -> Findings:
        if self.options.time:
            return self._with_time(Findings(self.table, self.level, [], {}, time=self.options.time))
        found = self._of_random_rows()
        if self.table.ids is not None:
            found = self._with_ids(found) if self.options.cluster else _if_possible(self._with_ids, found, "new ids")
        if dates := shared.likely_times(self.table, self.table.frame):
            found = _if_possible(lambda found: self._with_time(replace(found, time=dates[0])), found, "later rows")
        return found

    def _of_random_rows(self) -> Findings:
        folds = self._folds(copies := copies_among(self.X, self.y, self.estimators.values()))
        about: dict[str, Any] = {"together": copies, "groups": self.table.groups, "details": self.details}
        with self._progress(2 * folds) as count:
            outcomes = compare(self.estimators, self.X, self.y, folds, self.level, report=count, **about)
        n_copies = 0 if copies is None else len(self.y) - int(copies.max()) - 1
        return Findings(self.table, self.level, folds, outcomes, n_copies)

    def _with_ids(self, found: Findings) -> Findings:
        X, clusters = shared.features(self.table.without_id(), self.options), self.table.clusters
        outcomes = self._each(NEW_IDS, X, self._folds(clusters), clusters=clusters, together=clusters)
        return replace(found, outcomes=found.outcomes | outcomes)

    def _with_time(self, found: Findings) -> Findings:
        """The pass that learns row by row takes long, so unasked it runs only where later rows need it."""
        table, is_asked = self.table, self.table.times is not None
        times = read_times(table.times if is_asked else table.frame[found.time], len(self.y))
        fold = latest_fold(times, self.options.max_rows)
        if not is_asked and len(fold.train) < max(len(self.y) // 4, 2 * examples_needed(self.level)):
            return replace(found, time=None)
        later = self._each(LATER, self.X, [fold], together=periods(times, fold))
        found = replace(found, outcomes=found.outcomes | later, latest=fold)
        if not (is_asked or found.later_rows_fare_worse):
            return found
        with self._progress([fold]) as count:
            about: dict[str, Any] = {"groups": table.groups, "details": self.details, "report": count}
            walks = {
                (name, ADAPTIVE): walk_forward(estimator, self.X, self.y, times, fold, self.level, **about)[0]
                for name, estimator in self.estimators.items()
            }
        return replace(found, outcomes=walks | found.outcomes)

    def _folds(self, together: Ints | None) -> list[Fold]:
        return draw_folds(len(self.y), self.options.folds, self.options.max_rows, self.options.seed, together)

    def _each(self, method: str, X: Any, folds: list[Fold], **about: Any) -> Outcomes:
        with self._progress(folds) as count:
            about |= {"groups": self.table.groups, "report": count}
            return {
                (name, method): cross_validate(estimator, X, self.y, folds, self.level, **about)
                for name, estimator in self.estimators.items()
            }

    def _progress(self, folds: list[Fold]) -> Any:
        return progress("Evaluating", len(self.estimators) * sum(len(fold.test) for fold in folds))


def _if_possible(trial: Callable[[Findings], Findings], found: Findings, whom: str) -> Findings:
    """A trial that nobody asked for may fail, as where the early rows are all of one class."""
    try:
        return trial(found)
    except ValueError as error:
        warn(f"What {whom} get could not be tried. {error}")
        return found
