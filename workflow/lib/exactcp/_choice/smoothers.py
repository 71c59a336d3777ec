"""All families of candidates on a raw table, and their left-out residuals once a test row has joined."""

from collections.abc import Iterator
from copy import copy
from itertools import chain, groupby
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._choice.candidates import families_for
from exactcp._choice.family import Points
from exactcp._choice.texts import blanked, without_texts, word_vectors
from exactcp._choice.updates import Candidates
from exactcp._conformal.bag import Bag
from exactcp._frames.encoding import TableEncoding, Variant
from exactcp._jit.threads import blocks, map_threads
from exactcp._recent import Recent

_BLOCK_ENTRIES = 2**21
_PART_ROWS = 200  # between two signs of progress
_EARLIER_FITS, _WILD = 3, 1e5


class Joining(NamedTuple):
    """One test row in each candidate, whose number is the first axis. The last is for the columns of targets."""

    prediction: Floats  # (candidates, columns)
    residuals: Floats  # (candidates, n, columns): the left-out residuals, if the row's target is its prediction
    slopes: Floats  # (candidates, n): how they change with that target


class _Fit:
    """All families, fitted on one variant of the encoding."""

    def __init__(self, of: "Smoothers", points: Floats, n_jobs: int) -> None:
        # The first row goes first, since a mean of large, nearly equal values would lose their differences.
        self.origin = points[0].copy()
        points -= self.origin
        self.centre = points.mean(axis=0)
        points -= self.centre
        examples = Points(points, np.zeros(len(points)), word_vectors(of.bag, of.bag.X))
        self.candidates = Candidates(map_threads(lambda family: family.fit(examples, of.Y), of.families, n_jobs))
        self.numbers, self.Y, self.widest = of.numbers, of.Y, np.ptp(of.Y)

    def updated(self, of: "Smoothers", points: Floats) -> Self | None:
        """Return the fit of a later bag, or None where a new one is quicker or more precise."""
        gone, fit = np.flatnonzero(~np.isin(self.numbers, of.numbers)), copy(self)
        first_new, candidates = len(self.numbers) - len(gone), self.candidates
        fit.numbers, fit.Y, fit.widest = of.numbers, of.Y, max(self.widest, np.ptp(of.Y))
        # A wild target that is forgotten would leave its rounding errors behind.
        if len(candidates.signs) + len(gone) + len(points) - first_new > candidates.room or (
            fit.widest > _WILD * np.median(np.abs(of.Y).max(axis=1))
        ):
            return None
        for example in gone[::-1].tolist():
            candidates = candidates.without(example)
        for example in range(first_new, len(points)):
            row = self._points(points[[example]], word_vectors(of.bag, of.bag.X[[example]]))
            candidates = candidates.with_row(row, of.Y[: example + 1])
        fit.candidates = candidates
        return fit

    def _points(self, encoded: Floats, words: Any) -> Points:
        width = len(self.origin)
        return Points(encoded[:, :width] - self.origin - self.centre, encoded[:, width:].sum(axis=1), words)

    def predictions(self, encoded: Floats, words: Any) -> Floats:
        return self.candidates.predictions(self._points(encoded, words), self.Y)

    def joinings(self, encoded: Floats, words: Any) -> Iterator[Joining]:
        residuals, before = self.candidates.residuals, self.candidates.diagonal
        for prediction, influences, leverages in zip(
            *self.candidates.joined(self._points(encoded, words), self.Y), strict=True
        ):
            pulls = influences / (1 + leverages[:, None])
            diagonal = before + pulls * influences
            yield Joining(prediction, residuals / diagonal[:, :, None], -pulls / diagonal)


class Smoothers:
    """The optimized form. `Y` has a column of targets for each function to fit."""

    def __init__(self, bag: Bag, Y: Floats) -> None:
        self.bag, self.Y, self.families = bag, Y, families_for(bag)
        rest = without_texts(bag)
        self.encoding = TableEncoding(rest.X, rest.categorical, "padded", share_scales=True)
        self.fits: Recent[_Fit] = Recent()
        self.block = max(_BLOCK_ENTRIES // (len(bag.y) * sum(len(each.names()) for each in self.families)), 8)
        #: Each example keeps its number through updates, so that the fits of earlier bags can catch up when asked.
        self.numbers, self.next_number, self.earlier = np.arange(len(Y)), len(Y), dict[Any, _Fit]()

    def updated(self, bag: Bag, Y: Floats, kept: Ints) -> Self:
        later, n_new = type(self)(bag, Y), len(Y) - len(kept)
        is_alike = later.families == self.families and np.array_equal(bag.classes, self.bag.classes)
        if is_alike and later.encoding.has_columns_of(self.encoding):
            later.numbers = np.append(self.numbers[kept], self.next_number + np.arange(n_new))
            later.next_number, fits = self.next_number + n_new, self.fits.entries
            others = [entry for entry in self.earlier.items() if entry[0] not in fits]
            later.earlier = dict([*others, *fits.items()][-_EARLIER_FITS:])
        return later

    def _fit(self, variant: Variant, n_jobs: int) -> _Fit:
        def make() -> _Fit:
            points, earlier = self.encoding.training_rows(variant), self.earlier.get(variant)
            return (earlier and earlier.updated(self, points)) or _Fit(self, points, n_jobs)

        variant = variant._replace(unseen=())
        return self.fits.get(variant, make)

    def left_out(self, n_jobs: int) -> Floats:
        """Return the examples' left-out residuals, with no test row in the bag. A lone example has none."""
        fit = self._fit(self.encoding.own_variant, n_jobs).candidates
        return fit.residuals / np.maximum(fit.diagonal, 1e-300)[:, :, None]

    def predictions(self, X: Floats, candidate: int, n_jobs: int) -> Floats:
        """Return one candidate's predictions from the examples alone."""
        fit = self._fit(self.encoding.own_variant, n_jobs)
        found = []
        for rows in blocks(len(X), 256):
            encoded = self.encoding.as_fitted(blanked(self.bag, X[rows]))
            found.append(fit.predictions(encoded, word_vectors(self.bag, X[rows]))[:, candidate])
        return np.vstack(found)

    def alike(self, X: Floats) -> list[Ints]:
        """Return the positions of the rows that share a fit. `joinings` is fastest for such rows."""
        n, columns = self.encoding.X.shape
        # Fits of a small table are too quick to be worth a warning.
        variants = self.encoding.variants(blanked(self.bag, X), warn_of_many=n * n * (n + columns) > 2e8)
        return [rows[block] for rows in variants.values() for block in blocks(len(rows), _PART_ROWS)]

    def joinings(self, X: Floats, n_jobs: int) -> Iterator[Joining]:
        found = self.encoding.variants(blanked(self.bag, X))
        variants = {row: variant for variant, rows in found.items() for row in rows.tolist()}
        for variant, run in groupby(range(len(X)), variants.__getitem__):
            fit, rows = self._fit(variant, n_jobs), X[list(run)]
            for block in blocks(len(rows), self.block):
                encoded = self.encoding.test_rows(blanked(self.bag, rows[block]), variant)
                yield from fit.joinings(encoded, word_vectors(self.bag, rows[block]))


class RefittedSmoothers(Smoothers):
    """The definition: for each test row, the bag with that row is encoded afresh and each candidate is solved on it."""

    def alike(self, X: Floats) -> list[Ints]:
        return [np.arange(len(X))]

    def joinings(self, X: Floats, n_jobs: int) -> Iterator[Joining]:
        for x in X:
            rows = np.vstack([self.bag.X, x])
            rest = without_texts(self.bag._replace(X=rows))
            values = TableEncoding(rest.X, rest.categorical, "placed", share_scales=True).as_fitted(rest.X)
            points = Points(values - values[0], np.zeros(len(rows)), word_vectors(self.bag, rows))
            makers = (family.residual_makers(points) for family in self.families)
            yield Joining(*map(np.array, zip(*map(self._joining, chain(*makers)), strict=True)))

    def _joining(self, C: Floats) -> tuple[Floats, Floats, Floats]:
        # The prediction is the target that leaves the test row, which is the last, no residual.
        prediction, diagonal = -C[-1, :-1] @ self.Y / C[-1, -1], C.diagonal()[:-1]
        return prediction, C[:-1] @ np.vstack([self.Y, prediction]) / diagonal[:, None], C[:-1, -1] / diagonal
