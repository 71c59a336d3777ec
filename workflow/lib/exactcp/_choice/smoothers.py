"""All families of candidates on a raw table, and their left-out residuals once a test row has joined."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._choice.candidates import families_for
from exactcp._choice.family import Family, Points
from exactcp._conformal.bag import Bag
from exactcp._frames.encoding import TableEncoding, Variant
from exactcp._jit.threads import blocks, map_threads
from exactcp._recent import Recent

_BLOCK_ENTRIES = 2**21
_PART_ROWS = 200  # between two signs of progress


class Joining(NamedTuple):
    """One test row in each candidate, whose number is the first axis. The last is for the columns of targets."""

    prediction: Floats  # (candidates, columns)
    residuals: Floats  # (candidates, n, columns): the left-out residuals, if the row's target is its prediction
    slopes: Floats  # (candidates, n): how they change with that target


class _Fit:
    """All families, fitted on one variant of the encoding."""

    def __init__(self, families: list[Family], points: Floats, Y: Floats, n_columns: int, n_jobs: int) -> None:
        # The first row goes first, since a mean of large, nearly equal values would lose their differences.
        self.origin, self.n_columns = points[0].copy(), n_columns
        points -= self.origin
        self.centre = points.mean(axis=0)
        points -= self.centre
        examples = Points(points, n_columns, np.zeros(len(points)))
        self.families = map_threads(lambda family: family.fit(examples, Y), families, n_jobs)
        self.residuals = np.concatenate([family.residuals for family in self.families])
        self.diagonal = np.concatenate([family.diagonal for family in self.families])

    def _points(self, encoded: Floats) -> Points:
        width = len(self.origin)
        return Points(encoded[:, :width] - self.origin - self.centre, self.n_columns, encoded[:, width:].sum(axis=1))

    def predictions(self, encoded: Floats) -> Floats:
        rows = self._points(encoded)
        return np.hstack([family.predictions(rows) for family in self.families])

    def joinings(self, encoded: Floats) -> Iterator[Joining]:
        rows = self._points(encoded)
        parts = [family.joined(rows) for family in self.families]
        for prediction, influences, leverages in zip(*map(np.hstack, zip(*parts, strict=True)), strict=True):
            pulls = influences / (1 + leverages[:, None])
            diagonal = self.diagonal + pulls * influences
            yield Joining(prediction, self.residuals / diagonal[:, :, None], -pulls / diagonal)


class Smoothers:
    """The optimized form. `Y` has a column of targets for each function to fit."""

    def __init__(self, bag: Bag, Y: Floats) -> None:
        self.bag, self.Y, self.families = bag, Y, families_for(len(bag.y) + 1, bag.X.shape[1])
        self.encoding = TableEncoding(bag.X, bag.categorical, "padded", share_scales=True)
        self.fits: Recent[_Fit] = Recent()
        self.block = max(_BLOCK_ENTRIES // (len(bag.y) * sum(len(each.names()) for each in self.families)), 8)

    def _fit(self, variant: Variant, n_jobs: int) -> _Fit:
        variant = variant._replace(unseen=())
        return self.fits.get(
            variant,
            lambda: _Fit(self.families, self.encoding.training_rows(variant), self.Y, self.bag.X.shape[1], n_jobs),
        )

    def left_out(self, n_jobs: int) -> Floats:
        """Return the examples' left-out residuals, with no test row in the bag. A lone example has none."""
        fit = self._fit(self.encoding.own_variant, n_jobs)
        return fit.residuals / np.maximum(fit.diagonal, 1e-300)[:, :, None]

    def predictions(self, X: Floats, candidate: int, n_jobs: int) -> Floats:
        """Return one candidate's predictions from the examples alone."""
        fit = self._fit(self.encoding.own_variant, n_jobs)
        return np.vstack(
            [fit.predictions(self.encoding.as_fitted(X[rows]))[:, candidate] for rows in blocks(len(X), 256)]
        )

    def alike(self, X: Floats) -> list[Ints]:
        """Return the positions of the rows that share a fit. `joinings` is fastest for such rows."""
        n, columns = self.bag.X.shape
        # Fits of a small table are too quick to be worth a warning.
        variants = self.encoding.variants(X, warn_of_many=n * n * (n + columns) > 2e8)
        return [rows[block] for rows in variants.values() for block in blocks(len(rows), _PART_ROWS)]

    def joinings(self, X: Floats, n_jobs: int) -> Iterator[Joining]:
        variants = {row: variant for variant, rows in self.encoding.variants(X).items() for row in rows.tolist()}
        for variant, run in groupby(range(len(X)), variants.__getitem__):
            fit, rows = self._fit(variant, n_jobs), X[list(run)]
            for block in blocks(len(rows), self.block):
                yield from fit.joinings(self.encoding.test_rows(rows[block], variant))


class RefittedSmoothers(Smoothers):
    """The definition: for each test row, the bag with that row is encoded afresh and each candidate is solved on it."""

    def alike(self, X: Floats) -> list[Ints]:
        return [np.arange(len(X))]

    def joinings(self, X: Floats, n_jobs: int) -> Iterator[Joining]:
        for x in X:
            rows = np.vstack([self.bag.X, x])
            points = TableEncoding(rows, self.bag.categorical, "placed", share_scales=True).as_fitted(rows)
            makers = (family.residual_makers(points - points[0], rows.shape[1]) for family in self.families)
            yield Joining(*map(np.array, zip(*map(self._joining, chain(*makers)), strict=True)))

    def _joining(self, C: Floats) -> tuple[Floats, Floats, Floats]:
        # The prediction is the target that leaves the test row, which is the last, no residual.
        prediction, diagonal = -C[-1, :-1] @ self.Y / C[-1, -1], C.diagonal()[:-1]
        return prediction, C[:-1] @ np.vstack([self.Y, prediction]) / diagonal[:, None], C[:-1, -1] / diagonal
