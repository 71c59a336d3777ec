"""What the models of both tasks share: a blend that the pilot has taught, and the ranked examples as it reads them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import FittedModel
from exactcp._jit.threads import blocks, stream_threads
from exactcp._pilot.ranked import RankedRows

Result = TypeVar("Result")
_BLOCK_ROWS = 256


class Readings(NamedTuple):
    """All that a row's score needs and that no ranked example has a part in."""

    points: Floats
    neighbours: Ints  # in the pilot
    trend: Floats  # what the kriged values are added to
    more: Floats  # of the task's own


def in_blocks(work: Callable[[slice], Result], n: int, n_jobs: int) -> Iterator[Result]:
    return stream_threads(work, blocks(n, _BLOCK_ROWS), n_jobs if n > _BLOCK_ROWS else 1)


class PilotModel(FittedModel):
    def __init__(
        self, blend: Any, bag: Bag, n_jobs: int, form: type[RankedRows] = RankedRows, known: Readings | None = None
    ) -> None:
        """Rank the examples that are not in the bag's pilot, by `blend.read`. The first of them may be `known`.

        A bag without a pilot holds calibration examples, which serve as no neighbours.
        """
        self.blend, self.candidates = blend, blend.candidates
        self.ranked = ranked = bag.ranked
        self.n_pilot = len(bag.y) - len(ranked)
        self.bag, new = bag._replace(X=None, y=bag.y[ranked]), bag.X[ranked[len(known.points) if known else 0 :]]
        parts = [*[known] * bool(known), *in_blocks(lambda rows: blend.read(new[rows]), len(new), n_jobs)]
        self.readings = Readings(*map(np.concatenate, zip(*parts, strict=True)))
        self.rows = form(blend.learners, self.readings.points, self.readings.neighbours, bag.in_pilot is not None)
        self._score_examples()

    def _score_examples(self) -> None:
        raise NotImplementedError

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        if bag.in_pilot is None or not np.array_equal(bag.classes, self.bag.classes):
            return None
        was_ranked = np.isin(kept, self.ranked)
        if bag.in_pilot.sum() != self.n_pilot or (bag.in_pilot[: len(kept)] & ~was_ranked).sum() != self.n_pilot:
            return None
        places = self.ranked.searchsorted(kept[was_ranked])
        known = Readings._make(part[places] for part in self.readings)
        return type(self)(self.blend, bag, n_jobs, type(self.rows), known)

    def parts(self, X: Floats, n_jobs: int) -> Iterator[tuple[slice, Self, Floats]]:
        return ((rows, self, X[rows]) for rows in blocks(len(X), 8 * _BLOCK_ROWS * n_jobs))
