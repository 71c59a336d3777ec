"""What a fitted measure answers. Its results are always those of the bag *once the test row has joined it*.

A model owes one method: `scores` or `predictions` for classes, or `stretches` for regression. P-values, regions and
quantiles follow from that, for any reference. A fast form may override `tally` and `probability_bounds`, or provide
`lines`, to skip work that cannot change an answer. A model's answers never change, so any number of threads may ask it
at a time.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal import regions, venn_abers
from exactcp._conformal.bag import Bag
from exactcp._conformal.distributions import Distribution, Swept
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.regions import Lines, Targets
from exactcp._conformal.stretches import Stretch, holding, regions_in
from exactcp._conformal.ties import Tolerance
from exactcp._jit.threads import stream_threads

LineConsumer = Callable[[Ints, Lines], None]


class FittedModel:
    #: What it has learnt once and for all, if that is worth storing. A measure takes it back as its bag's `taught`.
    taught: Any = None

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        """Return the model of `bag` and leave this one as it is, or return None where only a fresh fit will do.

        The bag starts with this model's examples at the positions `kept`. Either all are kept or none is new.
        """
        return None

    def parts(self, X: Any, n_jobs: int) -> Iterator[tuple[Ints | slice, Any, Any]]:
        """Yield the positions of some test rows, the model that answers for them, and the rows as it reads them."""
        yield slice(None), self, X


class ClassificationModel(FittedModel):
    bag: Bag  # the n examples that a test row is compared with
    tolerance: Tolerance

    def scores(self, X: Any, n_jobs: int) -> Iterator[Floats]:
        """Yield for each row an array (labels, n + 1): under each label, the examples' scores and last its own."""

        def of_row(by_label: Iterable[Floats]) -> Floats:
            return np.array([self.scored(each, np.append(self.bag.y, label)) for label, each in enumerate(by_label)])

        return stream_threads(of_row, self.predictions(X, n_jobs), n_jobs)

    def scored(self, predictions: Floats, y: Ints) -> Floats:
        """Return the scores of n + 1 examples with these predictions and labels."""
        return -predictions[np.arange(len(y)), y]

    def predictions(self, X: Any, n_jobs: int) -> Iterator[Iterable[Floats]]:
        """Yield for each row, under each label in turn, an array (n + 1, classes) of how likely each class looks.

        Only the measures that predict a class have this.
        """
        raise NotImplementedError

    def glance(self, X: Any, n_jobs: int) -> Floats:
        """Return how likely each class looks, quickly and without the rows in the bag. Explanations need this."""
        raise NotImplementedError

    def tally(self, X: Any, reference: Reference, n_jobs: int) -> Tally:
        """Compare each row, under each label, with the examples of its reference."""
        return reference.tally((scores, self.tolerance) for scores in self.scores(X, n_jobs))

    def probability_bounds(self, X: Any, reference: Reference, shared: bool, n_jobs: int) -> Floats:
        """Return the Venn–Abers bounds, as (rows, classes, 2). With `shared`, all classes have one curve."""
        rows = enumerate(self.predictions(X, n_jobs))
        return np.array([venn_abers.bounds(each, reference.take([row]), self.tolerance, shared) for row, each in rows])


class RegressionModel(FittedModel, ABC):
    targets: Targets  # of the n examples that a test row is compared with
    limits = (-np.inf, np.inf)  # beyond which a target is stranger than any example
    has_rising_counts = False  # whether a row that has passed an example's signed score always stays past it

    @abstractmethod
    def predict(self, X: Any, n_jobs: int) -> Floats:
        """Return the point predictions."""

    @abstractmethod
    def stretches(self, X: Any, n_jobs: int, at: Floats | None = None) -> Iterator[Iterable[Stretch]]:
        """Yield for each row its stretches, ascending. With `at`, only the one that holds `at[row]` is wanted."""

    def glance(self, X: Any, level: float, n_jobs: int) -> Floats:
        """Return about each row's prediction and the ends of its interval, without ranking. Explanations need this."""
        raise NotImplementedError

    def signed_stretches(self, X: Any, n_jobs: int) -> Iterator[Iterable[Stretch]]:
        """Yield those that quantiles and distributions rank."""
        return self.stretches(X, n_jobs)

    def distributions(self, X: Any, reference: Reference, n_jobs: int) -> Iterator[Distribution]:
        rows = enumerate(self.signed_stretches(X, n_jobs))
        return (Swept(stretches, self.targets, reference.stratum(row)) for row, stretches in rows)

    def bounds(self, X: Any, sides: Ints, thresholds: Ints, reference: Reference, n_jobs: int) -> Floats:
        """Return for each row the bounds of its distribution on these sides, at its thresholds."""
        rows = zip(self.distributions(X, reference, n_jobs), thresholds, strict=True)
        return np.array([list(map(distribution.bound, sides.tolist(), own)) for distribution, own in rows])

    def own_score(self, X: Any, target: float) -> float:
        """Return the score of the one row of X with this target."""
        stretch = holding(next(self.stretches(X, 1, np.array([target], float))), target)
        value = stretch.scale.nearest(target, 0.0)
        residual = regions.leaning(np.array(value - self.targets.offset - stretch.prediction), stretch.skew)
        residual = residual if stretch.margins is None else residual - stretch.margins[-1]
        return float(residual if stretch.spreads is None else residual / stretch.spreads[-1])

    def scores_at(self, X: Any, y: Floats, n_jobs: int) -> Iterator[tuple[Floats, Tolerance]]:
        """Yield for each row with its target an array (1, n + 1) of scores, and what counts as a tie."""
        for stretches, target in zip(self.stretches(X, n_jobs, y), y, strict=True):
            yield holding(stretches, target).scores_at(target, self.targets)

    def weight_below(self, X: Any, y: Floats, reference: Reference, n_jobs: int) -> Sequence[int] | Ints:
        """Return the weight of the scores below each row's, rounded just as the ends of its regions are."""
        below = []
        for row, stretches in enumerate(self.stretches(X, n_jobs, y)):
            stretch, stratum = holding(stretches, y[row]), reference.stratum(row)
            value = stretch.scale.nearest(y[row], self.targets.offset + stretch.prediction)
            swept = regions.weight_below(stretch.lines(self.targets, stratum), np.array([value]))[0]
            below.append(max(swept, stretch.always_below(self.targets, stratum)))
        return below

    def regions(self, X: Any, thresholds: Ints, reference: Reference, n_jobs: int) -> list[Sequence[Floats]]:
        """Return for each row, and each of its thresholds, the targets at which less weight lies below its score."""
        rows = enumerate(self.stretches(X, n_jobs))
        return [regions_in(stretches, thresholds[row], self.targets, reference.stratum(row)) for row, stretches in rows]

    def predictions_and_regions(
        self, X: Any, thresholds: Ints, reference: Reference, n_jobs: int
    ) -> tuple[Floats, list[Sequence[Floats]]]:
        """A model that finds its predictions on the way to its regions overrides this, to read each row once."""
        return self.predict(X, n_jobs), self.regions(X, thresholds, reference, n_jobs)


class LineModel(RegressionModel):
    """A model with one stretch a row, which has a faster way to its lines."""

    @abstractmethod
    def lines(self, X: Any, reference: Reference, consume: LineConsumer, n_jobs: int) -> None:
        """Pass the positions and lines of some rows at a time to `consume`, in any order and from any thread."""

    def weight_below(self, X: Any, y: Floats, reference: Reference, n_jobs: int) -> Ints:
        below = np.empty(len(y), np.int64)
        self.lines(X, reference, lambda rows, lines: below.put(rows, regions.weight_below(lines, y[rows])), n_jobs)
        return below

    def regions(self, X: Any, thresholds: Ints, reference: Reference, n_jobs: int) -> list[Sequence[Floats]]:
        answers: list[Any] = [None] * len(thresholds)

        def sweep(rows: Ints, lines: Lines) -> None:
            for row, found in zip(rows.tolist(), regions.regions(lines, thresholds[rows]), strict=True):
                answers[row] = found

        self.lines(X, reference, sweep, n_jobs)
        return answers


class Scorer(ABC):
    """A classification measure fitted on a bag that stays as it is, for inductive prediction."""

    taught: Any = None  # as that of a `FittedModel`

    @abstractmethod
    def scores(self, X: Any, n_jobs: int) -> Floats:
        """Return the score of each row under each label."""

    def own_scores(self, X: Any, y: Ints, n_jobs: int) -> Floats:
        """Return the score of each row under its own label."""
        return self.scores(X, n_jobs)[np.arange(len(y)), y]

    def predictions(self, X: Any, n_jobs: int) -> Floats:
        """Return how likely each class looks for each row. Only asked of the measures that predict a class."""
        return -self.scores(X, n_jobs)


class Bands(NamedTuple):
    """Some rows' scores: a target's distance from the centre, over the spread or less the margin."""

    centres: Floats  # less the targets' offset
    spreads: Floats
    margins: Floats | None = None


class Predictor(ABC):
    """A regression measure fitted on a bag that stays as it is, for inductive prediction."""

    taught: Any = None  # as that of a `FittedModel`
    targets: Targets
    shift, skew = 0.0, 1.0  # where there are spreads: how many of them the noise is centred on, and how it leans

    @abstractmethod
    def centred(self, X: Any, n_jobs: int) -> Floats:
        """Return the predictions, less the targets' offset."""

    def spreads(self, X: Any, n_jobs: int) -> Floats | None:
        """Return what each row's residual is divided by, or None where residuals count as they are."""
        return None

    def bands(self, X: Any, n_jobs: int) -> Bands:
        centres, spreads = self.centred(X, n_jobs), self.spreads(X, n_jobs)
        return (
            Bands(centres, np.ones(len(centres))) if spreads is None else Bands(centres + self.shift * spreads, spreads)
        )

    def predict(self, X: Any, n_jobs: int) -> Floats:
        return self.centred(X, n_jobs) + self.targets.offset

    def glance(self, X: Any, level: float, n_jobs: int) -> Floats:
        """As that of a `RegressionModel`."""
        raise NotImplementedError

    def beyond(self, X: Any, threshold: float, side: int, n_jobs: int) -> Floats:
        """Return how far each row's target is expected on a side of the threshold, in units of the row's difficulty."""
        centres, spreads, margins = self.bands(X, n_jobs)
        distances = side * (centres + self.targets.offset - threshold) / spreads
        return distances if margins is None else distances - margins
