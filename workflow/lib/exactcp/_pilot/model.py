"""What the models of both tasks share: a blend that the pilot has taught, and the ranked examples as it reads them."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import FittedModel
from exactcp._jit.threads import blocks, stream_threads
from exactcp._pilot.ranked import RankedRows
from exactcp._recent import Recent

Result = TypeVar("Result")
_BLOCK_ROWS = 512  # so that the learners' arrays fit the cache


class Readings(NamedTuple):
    """All that a row's score needs and that no ranked example has a part in."""

    points: Floats
    neighbours: Ints  # in the pilot
    trend: Floats  # what the kriged values are added to
    more: Floats  # of the task's own

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


def in_blocks(work: Callable[[slice], Result], n: int, n_jobs: int, most: int = _BLOCK_ROWS) -> Iterator[Result]:
    """A larger block is a whole number of the usual ones, so that rows are read alike on any number of threads."""
    size = min(_BLOCK_ROWS * math.ceil(n / n_jobs / _BLOCK_ROWS or 1), most)
    return stream_threads(work, blocks(n, size), n_jobs if n > size else 1)


class PilotModel(FittedModel):
    def __init__(
        self, blend: Any, bag: Bag, n_jobs: int, form: type[RankedRows] = RankedRows, old: Any = None, kept: Any = None
    ) -> None:
        """Rank the examples that are not in the bag's pilot, by `blend.read`. Those `kept` of `old` come first.

        A bag without a pilot holds calibration examples, which serve as no neighbours.
        """
        self.blend = self.taught = blend
        self.candidates = blend.candidates
        self.ranked = bag.ranked
        self.n_pilot = len(bag.y) - len(self.ranked)
        self.bag = bag._replace(X=None, y=bag.y[self.ranked], taught=None)
        self.last: Recent[Readings] = Recent() if old is None else old.last

        parts = [] if old is None else [Readings._make(field[kept] for field in old.readings)]
        new = self.ranked if old is None else self.ranked[len(kept) :]
        X, y = bag.X[new], bag.y[new]
        parts += in_blocks(lambda rows: self._with_outcomes(self.read(X[rows]), y[rows]), len(new), n_jobs)
        self.readings = Readings.joined(parts)

        self.rows = form(
            blend.learners,
            self.readings.points,
            self.readings.neighbours,
            as_neighbours=bag.in_pilot is not None,
            old=None if old is None else old.rows,
            kept=kept,
        )
        self._score_examples()

    def read(self, X: Floats) -> Readings:
        """A stream learns the row that it has just asked about, so a single row's readings are kept."""
        if len(X) == 1:
            return self.last.get(X.tobytes(), lambda: self.blend.read(X))
        return Readings.joined(self.blend.read(X[rows]) for rows in blocks(len(X), _BLOCK_ROWS))

    def _with_outcomes(self, readings: Readings, y: Any) -> Readings:
        """Add to some examples' readings what follows from their outcomes, so that an update can keep that too."""
        return readings

    def _score_examples(self) -> None:
        raise NotImplementedError

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        if bag.in_pilot is None or not np.array_equal(bag.classes, self.bag.classes):
            return None
        # The place of each old example among the ranked ones, or −1 in the pilot.
        places = np.full(self.n_pilot + len(self.ranked), -1)
        places[self.ranked] = np.arange(len(self.ranked))
        places = places[kept]
        n_still_in_pilot = np.count_nonzero(bag.in_pilot[: len(kept)] & (places < 0))
        if n_still_in_pilot != self.n_pilot or np.count_nonzero(bag.in_pilot) != self.n_pilot:
            return None
        return type(self)(self.blend, bag, n_jobs, type(self.rows), self, places[places >= 0])

    def parts(self, X: Floats, n_jobs: int) -> Iterator[tuple[slice, Self, Floats]]:
        return ((rows, self, X[rows]) for rows in blocks(len(X), 8 * _BLOCK_ROWS * n_jobs))
