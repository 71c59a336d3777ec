"""What a fitted measure answers. Its results are always those of the bag *once the test row has joined it*.

A model owes one method: `scores` for classes, or `stretches` for regression. P-values, regions, groups and quantiles
all follow from that. A fast form may override `tally`, or provide `lines`, to skip work that cannot change a count.
Models are never changed once built, so any number of threads may ask one at a time.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal import regions
from exactcp._conformal.bag import Bag
from exactcp._conformal.p_values import Tally, Tolerance, tally_scores
from exactcp._conformal.regions import Lines, Targets
from exactcp._conformal.stretches import Stretch, p_value_in, regions_in

LineConsumer = Callable[[Ints, Lines], None]


class FittedModel:
    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        """Return the model of `bag` and leave this one as it is, or return None where only a fresh fit will do.

        The bag starts with this model's examples at the positions `kept`. Either all are kept or none is new.
        """
        return None

    def parts(self, X: Any, n_jobs: int) -> Iterator[tuple[Ints | slice, Any, Any]]:
        """Yield the positions of some test rows, the model that answers for them, and the rows as it reads them."""
        yield slice(None), self, X


class ClassificationModel(FittedModel, ABC):
    bag: Bag  # the n examples that a test row is compared with
    tolerance: Tolerance

    @abstractmethod
    def scores(self, X: Any, n_jobs: int) -> Iterator[Floats]:
        """Yield for each row an array (labels, n + 1): under each label, the examples' scores and last its own."""

    def predictions(self, X: Any, n_jobs: int) -> Iterator[Iterable[Floats]]:
        """Yield for each row, under each label in turn, an array (n + 1, classes) of how likely each class looks.

        Only the measures that predict a class have this.
        """
        raise NotImplementedError

    def tally(self, X: Any, n_jobs: int) -> Tally:
        """Compare each row, under each label, with all examples."""
        return self.tally_among(X, slice(None), n_jobs)

    def tally_among(self, X: Any, members: Ints | slice, n_jobs: int) -> Tally:
        """Compare each row, under each label, with the examples at `members`."""
        return tally_scores(self.scores(X, n_jobs), members, self.bag.y if self.bag.mondrian else None, self.tolerance)


class RegressionModel(FittedModel, ABC):
    targets: Targets  # of the n examples that a test row is compared with

    @abstractmethod
    def predict(self, X: Any, n_jobs: int) -> Floats:
        """Return the point predictions."""

    @abstractmethod
    def stretches(self, X: Any, n_jobs: int, at: Floats | None = None) -> Iterator[Iterable[Stretch]]:
        """Yield for each row its stretches, ascending. With `at`, only the one that holds `at[row]` is wanted."""

    def p_values(self, X: Any, y: Floats, members: Ints | None, n_jobs: int) -> Floats:
        """Return the p-value of each row's target, among the examples at `members` or among all."""
        rows = zip(self.stretches(X, n_jobs, y), y, strict=True)
        return np.array([p_value_in(stretches, target, self.targets, members) for stretches, target in rows])

    def regions(self, X: Any, needed: Sequence[int], members: Ints | None, n_jobs: int) -> list[Sequence[Floats]]:
        """Return for each row, and each count in `needed`, the targets at which that many scores reach the row's."""
        return [regions_in(stretches, needed, self.targets, members) for stretches in self.stretches(X, n_jobs)]


class LineModel(RegressionModel):
    """A model with one stretch a row, which can draw its lines faster for all examples than for chosen ones."""

    @abstractmethod
    def lines(self, X: Any, consume: LineConsumer, n_jobs: int) -> None:
        """Pass the positions and lines of some rows at a time to `consume`, in any order and from any thread."""

    def p_values(self, X: Any, y: Floats, members: Ints | None, n_jobs: int) -> Floats:
        if members is not None:
            return super().p_values(X, y, members, n_jobs)
        return np.array(self._from_lines(X, lambda rows, lines: regions.p_values(lines, y[rows]), n_jobs))

    def regions(self, X: Any, needed: Sequence[int], members: Ints | None, n_jobs: int) -> list[Sequence[Floats]]:
        if members is not None:
            return super().regions(X, needed, members, n_jobs)
        return self._from_lines(
            X, lambda _, lines: zip(*(regions.regions(lines, count) for count in needed), strict=True), n_jobs
        )

    def _from_lines(self, X: Any, answer: Callable[[Ints, Lines], Iterable[Any]], n_jobs: int) -> list[Any]:
        answers: dict[int, Any] = {}
        self.lines(X, lambda rows, lines: answers.update(zip(rows.tolist(), answer(rows, lines), strict=True)), n_jobs)
        return [answers[row] for row in range(len(answers))]


class Scorer(ABC):
    """A classification measure fitted on a bag that stays as it is, for inductive prediction."""

    @abstractmethod
    def scores(self, X: Any, n_jobs: int) -> Floats:
        """Return the score of each row under each label."""

    def own_scores(self, X: Any, y: Ints, n_jobs: int) -> Floats:
        """Return the score of each row under its own label."""
        return self.scores(X, n_jobs)[np.arange(len(y)), y]

    def predictions(self, X: Any, n_jobs: int) -> Floats:
        """Return how likely each class looks for each row. Only asked of the measures that predict a class."""
        return -self.scores(X, n_jobs)


class Predictor(ABC):
    """A regression measure fitted on a bag that stays as it is, for inductive prediction."""

    targets: Targets

    @abstractmethod
    def centred(self, X: Any, n_jobs: int) -> Floats:
        """Return the predictions, less the targets' offset."""

    def spreads(self, X: Any, n_jobs: int) -> Floats | None:
        """Return what each row's residual is divided by, or None where residuals count as they are."""
        return None

    def predict(self, X: Any, n_jobs: int) -> Floats:
        return self.centred(X, n_jobs) + self.targets.offset
