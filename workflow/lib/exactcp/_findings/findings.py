"""An evaluation of one table read from a file, and what it found in plain words, for the terminal and the page."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from exactcp._evaluation import trials
from exactcp._evaluation.chance import coverage_interval
from exactcp._evaluation.comparison import FORECAST, FULL, SPLIT, recommend, summarise
from exactcp._evaluation.folds import Outcome
from exactcp._findings.groups import coverage_by_group, quarters
from exactcp._findings.numbers import percent, quantity, steps_text
from exactcp._findings.sizes import Band, bands_of
from exactcp._findings.steps import bands_by_steps
from exactcp._tabular import LoadedTable

NEW_IDS, LATER = f"{FULL}, {trials.NEW_IDS}", f"{FULL}, {trials.LATER}"
_NEW_FEATURES, _KNOWN_FEATURES = f"{FULL}, {trials.NEW_FEATURES}", f"{FULL}, {trials.KNOWN_FEATURES}"
_WRONG_ROWS = 10


@dataclass(frozen=True)
class Findings(trials.Tried):
    """Its outcomes have predictions, and for the page p-values."""

    examples: LoadedTable
    level: float

    @property
    def target(self) -> str:
        return str(self.examples.target)

    @property
    def classifies(self) -> bool:
        return self.examples.task == "classification"

    @property
    def y(self) -> np.ndarray:
        return np.asarray(self.examples.y)

    @property
    def level_text(self) -> str:
        return f"{100 * self.level:.10g}%"

    @property
    def over_time(self) -> bool:
        """Whether a method for later rows leads, as it does if it was asked for or if random rows flatter."""
        return self.method != FULL

    @property
    def forecast(self) -> Outcome | None:
        return self.by_method(FORECAST).get(FORECAST)

    @cached_property
    def measure(self) -> str:
        return recommend(self.outcomes, self.level, self.method)

    @property
    def measures(self) -> list[str]:
        return [name for name, method in self.outcomes if method == self.method]

    @property
    def best(self) -> Outcome:
        return self.outcomes[self.measure, self.method]

    def by_method(self, *methods: str) -> dict[str, Outcome]:
        return {
            method: self.outcomes[self.measure, method] for method in methods if (self.measure, method) in self.outcomes
        }

    @property
    def later_rows_fare_worse(self) -> bool:
        later, random = map(self.by_method(LATER, FULL).get, (LATER, FULL))
        return later is not None and trials.fare_worse(later, random, self.level)

    def table(self) -> list[list[str]]:
        """Return the header and a row for each measure and method."""
        size = "Labels in a set" if self.classifies else "Mean width"
        return [["Measure", "Method", "Coverage", "95% interval", size]] + [
            [
                *row.Index,
                percent(row.coverage),
                f"{percent(row.coverage_low)} to {percent(row.coverage_high)}",
                f"{row.mean_size:.2f}" if self.classifies else quantity(row.mean_size),
            ]
            for row in summarise(self.outcomes).itertuples()
        ]

    def how_measured(self) -> str:
        n, tested = len(self.y), len(self.best.rows)
        if self.method == FORECAST:
            return self._how_backtested()
        if self.over_time:
            return (
                f"The latest {tested:,} of the {n:,} rows, by {self.time}, were each predicted from earlier ones only."
            )
        trained = min(len(fold.train) for fold in self.folds)
        which = f"Each of the {n:,} rows was" if tested == n else f"{tested:,} of the {n:,} rows, drawn at random, were"
        return f"{which} held out and predicted from {'at least ' * (len(self.folds) > 1)}{trained:,} of the others."

    def _how_backtested(self) -> str:
        assert self.origins is not None
        folds = self.origins.folds
        where = "one past time" if len(folds) == 1 else f"each of {len(folds)} past times"
        return (
            f"At {where}, a forecaster was fitted on the rows up to then, and predicted as far as "
            f"{steps_text(self.origins.horizon)} ahead (one step: {self.origins.step}) with no outcome fed back. "
            f"That tested {sum(len(fold.test) for fold in folds):,} of the {len(self.y):,} rows."
        )

    def _held(self, outcome: Outcome, whom: str) -> str:
        low, high = coverage_interval(int(outcome.covered.sum()), len(outcome.rows), outcome.worth)
        how = "is below" if outcome.falls_short(self.level) else "exceeds" if low > self.level else "agrees with"
        return (
            f"{'set' if self.classifies else 'interval'} held the truth for {percent(outcome.covered.mean())} of "
            f"{whom} (95% interval: {percent(low)} to {percent(high)}), which {how} the {self.level_text} asked for."
        )

    def on_coverage(self) -> str:
        return f"The {self._held(self.best, 'the held-out rows')}"

    def on_time(self) -> str:
        if not (later := self.by_method(LATER).get(LATER)):
            return ""
        if self.forecast:
            return self._on_forecasts(self.forecast, later)
        said = (
            f"With a model that was fitted once, on the {len(self.latest.train):,} earliest rows by {self.time}, the "
            f"{self._held(later, f'the {len(later.rows):,} later ones')}"
        )
        if not self.over_time:
            return said
        if flattery := self._on_flattery():
            said += f" Their mean size is {quantity(later.size.mean())}. {flattery}"
        return (
            f"{said} Adaptive conformal prediction, which --time uses, learns each outcome and moves its level, and "
            f"covered {percent(self.best.covered.mean())}. "
            "That holds in the long run, if it is run again as outcomes arrive."
        )

    def _on_forecasts(self, forecast: Outcome, later: Outcome) -> str:
        sentences = [
            f"The command below forecasts any row that is later than the whole table, by the column {self.time}.",
            "" if self.over_time else self._how_backtested(),
            f"The forecast's {self._held(forecast, 'the later rows')}",
            f"Its mean width is {quantity(forecast.mean_size)}. Full CP, which takes the rows as exchangeable, covered "
            f"{percent(later.coverage)} of the same rows at a width of {quantity(later.mean_size)}.",
            _on_infinite_forecasts(forecast),
            self._on_flattery(),
            "A forecast's interval is backtested, and not exact.",
        ]
        return " ".join(filter(None, sentences))

    def _on_flattery(self) -> str:
        random = self.by_method(FULL).get(FULL)
        if random is None or not self.later_rows_fare_worse:
            return ""
        return (
            f"Rows held out at random got {percent(random.coverage)} at a size of {quantity(random.mean_size)}, "
            "which flatters what later rows get."
        )

    def on_ids(self) -> str:
        if not (new := self.by_method(NEW_IDS).get(NEW_IDS)):
            return ""
        name, known = self.examples.cluster, self.outcomes[self.measure, FULL]
        return (
            f"The rows share {self.examples.clusters.max() + 1:,} values of {name}. Rows held out at random, whose "
            f"{name} is mostly known, got {percent(known.covered.mean())}. With each {name} held out whole, the "
            f"{self._held(new, 'the rows')} Their mean size is {quantity(new.size.mean())}, against "
            f"{quantity(known.size.mean())}. The command below answers each new row in the way that fits its {name}."
        )

    def on_copies(self) -> str:
        if not self.n_copies:
            return ""
        if not self.holds_out_copies:
            said = (
                f"{self.n_copies:,} rows are copies of others, and count as independent rows that happen to be equal."
            )
            if new := self.by_method(_NEW_FEATURES).get(_NEW_FEATURES):
                said += f" With all rows of equal features held out together, the {self._held(new, 'the rows')}"
            return f"{said} If a join has made the copies, the first figure flatters, so evaluate with --copies drop."
        said = (
            f"{self.n_copies:,} rows are copies of others, taken for the work of a join, so each was held out with its "
            "copies. The measures auto and forest leave such copies out, and --copies drop does so for any other."
        )
        if known := self.by_method(_KNOWN_FEATURES).get(_KNOWN_FEATURES):
            return (
                f"{said} The features fix the target here, as in a price list. Rows held out at random, whose features "
                f"are mostly known, got {percent(known.coverage)} at a size of {quantity(known.mean_size)}."
            )
        return f"{said} If they are independent rows that happen to be equal, evaluate with --copies keep."

    def on_size(self) -> str:
        sizes = self.best.size
        if self.classifies:
            shares = np.sort(np.unique(self.y, return_counts=True)[1])[::-1].cumsum() / len(self.y)
            empty = f", and {percent((sizes == 0).mean())} get none" if (sizes == 0).any() else ""
            return (
                f"A set holds {sizes.mean():.2f} of the {len(shares):,} labels on average: "
                f"{percent((sizes == 1).mean())} of rows get a single label{empty}. "
                f"One set for all rows, of the commonest labels, would need {(shares < self.level).sum() + 1:,}."
            )
        if np.isinf(sizes).any() and self.method == FORECAST:
            return ""
        if np.isinf(sizes).any():
            return (
                f"{percent(np.isinf(sizes).mean())} of the intervals are infinite: the rows are too few to rule "
                "anything out there. Add rows, or ask for a lower level."
            )
        blind = np.ptp(np.quantile(self.y, [(1 - self.level) / 2, (1 + self.level) / 2]))
        return (
            f"An interval is {quantity(sizes.mean())} wide on average, in the target's units. "
            f"One interval for all rows, over the middle {self.level_text} of the targets, "
            f"would be {quantity(blind)} wide."
        )

    def on_empty_sets(self) -> str:
        """Explain the empty sets where they are most of the misses, as on a table that is easy to predict."""
        if not self.classifies:
            return ""
        best = self.best
        right = best.prediction == self.y[best.rows]
        if 2 * (right & (best.size == 0)).sum() <= (~best.covered).sum():
            return ""
        return (
            f"The best label alone is right for {percent(right.mean())} of rows, so most misses are empty sets. "
            "For fewer of them, ask for a higher --level, or predict with --non-empty."
        )

    def on_split(self) -> str:
        split, full = self.by_method(SPLIT).get(SPLIT), self.best.size.mean()
        if split is None or self.over_time or not 0 < full < np.inf:
            return ""
        if np.isinf(split.size.mean()):
            return "Split conformal prediction, which sets half of the rows aside, gives infinite intervals here."
        excess = split.size.mean() / full - 1
        more, less = ("larger", "smaller") if self.classifies else ("wider", "narrower")
        how = "of about the same size" if abs(excess) < 0.01 else f"{abs(excess):.0%} {more if excess > 0 else less}"
        what = "sets" if self.classifies else "intervals"
        return f"Split conformal prediction, which sets half of the rows aside, gives {what} that are {how}."

    def on_choice(self) -> str:
        if len(self.measures) == 1:
            return ""
        what = "smallest sets" if self.classifies else "narrowest intervals"
        least = min(self.outcomes[name, self.method].size.mean() for name in self.measures)
        why = f"gave the {what}" + " of those that kept the level" * bool(least < self.best.size.mean())
        said = f"Of the {len(self.measures)} measures tried, {self.measure} {why}."
        if self.method == FORECAST:
            return f"{said} It was picked on these rows, so its figures here are a little flattering."
        return (
            f"{said} A measure picked on the rows that it "
            "then learns from is outside the exact guarantee, and its figures here are a little flattering. "
            "The choice that auto makes by itself is inside the guarantee."
        )

    @cached_property
    def importances(self) -> tuple[str, pd.Series] | None:
        """A measure that has them, and its columns' shares from the largest."""
        for (measure, _), outcome in self.outcomes.items():
            if outcome.importances is not None:
                shares = outcome.importances.sort_values(ascending=False, kind="stable")
                return measure, shares
        return None

    @property
    def bands(self) -> list[Band]:
        """Coverage by the size of the set, or by fifths of the width."""
        return bands_of(self.best, self.classifies)

    @property
    def steps_ahead(self) -> list[Band]:
        """The forecasts' coverage by how far ahead they were made. Without forecasts there are no bands."""
        return bands_by_steps(self.forecast) if self.forecast else []

    @cached_property
    def groups(self) -> pd.DataFrame:
        """Coverage by class, or by quarter of the prediction, and by the values of each categorical column."""
        rows, frame = self.best.rows, self.examples.frame
        if self.classifies:
            groupings = {self.target: pd.Series(self.y[rows])}
        else:
            groupings = {f"{self.target}, as predicted": quarters(self.best.prediction)}
        for column in self.examples.columns:
            if column.kind in ("category", "yes/no") and column.name in frame:
                values = frame[column.name].iloc[rows]
                groupings[column.name] = values.map({True: "yes", False: "no"}) if column.kind == "yes/no" else values
        if self.examples.group is not None and self.examples.groups is not None:
            groupings.setdefault(self.examples.group.name, pd.Series(self.examples.groups[rows]))
        return coverage_by_group(self.best, groupings, self.level)

    @property
    def needs_mondrian(self) -> bool:
        return self.classifies and bool((self.groups.short & (self.groups.grouping == self.target)).any())

    @property
    def needed_group(self) -> str | None:
        """The column of the value that is covered least among those that fall short, if no group is set yet."""
        short = self.groups[self.groups.short & self.groups.grouping.isin(self.examples.features)]
        return None if short.empty or self.examples.group else str(short.sort_values("coverage").grouping.iloc[0])

    def on_mending(self) -> str:
        within = ["class"] * self.needs_mondrian + [f"value of {self.needed_group}"] * bool(self.needed_group)
        if not within:
            return ""
        return (
            f"To mend the coverage, the command below holds the level within each {' and '.join(within)}. "
            "Evaluate with its options to see what that costs in size."
        )

    def most_wrong(self) -> np.ndarray:
        """Return the missed rows with the least p-values, as places in `best`. Among equals the worst miss leads."""
        best = self.best
        if self.classifies:
            miss = -best.size
        else:
            truth = self.y[best.rows]
            miss = np.fmax(best.answer[:, 0] - truth, truth - best.answer[:, 1])
        order = np.lexsort([-miss] if best.p is None else [-miss, best.p])
        return order[~best.covered[order]][:_WRONG_ROWS]


def _on_infinite_forecasts(forecast: Outcome) -> str:
    if not np.isinf(forecast.size).any():
        return ""
    return (
        f"{percent(np.isinf(forecast.size).mean())} of the forecasts' intervals are infinite, since the history "
        "before them is too short to backtest. Add earlier rows, or ask for a shorter --horizon or a lower level."
    )
