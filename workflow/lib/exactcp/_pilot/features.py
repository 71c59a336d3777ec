"""A raw table as numbers, by what the pilot teaches."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._pilot.category import Category
from exactcp._pilot.storable import storable
from exactcp._pilot.text import Text, left_by

N_MAIN, N_MAIN_FOR_WORDS = 3, 32  # directions of a target that has several
_MOST_FOR_MEDIANS = 1000
_MOST_SCALED, _MOST_RANKED = 3072, 48
_FARTHEST = 8.0  # standard deviations


@storable
@dataclass(frozen=True)
class Features:
    """Numbers stay as they are, and come before what categories and texts become. So do gaps, if the pilot has some."""

    is_number: Bools
    fills: Floats  # for a gap in each column of numbers: its median, or a gap
    categories: dict[int, Category]
    texts: dict[int, Text]

    @classmethod
    def fit(
        cls, X: Floats, categorical: Bools | None, Y: Floats, clusters: Ints, words: dict[int, list[int]] | None = None
    ) -> tuple[Self, Floats]:
        """Return also the pilot's own features. Y holds centred columns that stand for the target, the main ones first.

        `words` are the `word_columns` of a bag.
        """
        words = words or {}
        is_number = np.ones(X.shape[1], bool) if categorical is None else ~categorical
        categories, texts, encoded = {}, {}, []
        for place in np.flatnonzero(~is_number).tolist():
            if place in words:
                is_number[words[place]] = False
            else:
                categories[place], columns = Category.fit(X[:, place], Y[:, :N_MAIN], clusters)
                encoded.append(columns)
        if words:
            left = left_by([X[:, is_number], *encoded], Y[:, :N_MAIN], clusters)
            for place, places in words.items():
                texts[place], columns = Text.fit(X, place, places, Y, left, clusters)
                encoded.append(columns)
        fills = np.median(X[:_MOST_FOR_MEDIANS, is_number], axis=0)
        fills[np.isnan(X.sum(axis=0)[is_number])] = np.nan
        return cls(is_number, fills, categories, texts), np.hstack([X[:, is_number], *encoded]) if encoded else X

    @property
    def categorical(self) -> Ints:
        """The columns that count as categories, as a text does if its whole cells tell something."""
        of_texts = [place for place, text in self.texts.items() if text.category is not None]
        return np.array([*self.categories, *of_texts], int)

    def sources(self, X: Floats) -> Ints:
        """Return the column of X behind each feature, which for words is their text. X is any rows."""
        widths = [columns.shape[1] for columns in self._encoded(X[:1])]
        of_encoded = np.repeat([*self.categories, *self.texts], widths)
        return np.append(np.flatnonzero(self.is_number), of_encoded).astype(int)

    def of_rows(self, X: Floats) -> Floats:
        numbers = X[:, self.is_number]
        return np.hstack([np.where(np.isnan(numbers), self.fills, numbers), *self._encoded(X)])

    def _encoded(self, X: Floats) -> list[Floats]:
        of_categories = [category.of_rows(X[:, place]) for place, category in self.categories.items()]
        return of_categories + [text.of_rows(X) for text in self.texts.values()]


def _knots(ascending: Floats) -> tuple[Floats, Floats]:
    """Return up to 64 of the values, and their ranks on a scale with the mean 0 and the variance 1."""
    values = np.unique(ascending[np.linspace(0, len(ascending) - 1, 64).astype(int)])
    ranks = (ascending.searchsorted(values) + ascending.searchsorted(values, "right")) / len(ascending) - 1
    return values, 3**0.5 * ranks


def _centre_and_scale(ascending: Floats) -> tuple[float, float]:
    """Return the median, and the standard deviation without the wildest values, unless nothing else varies."""
    median = ascending[len(ascending) // 2]
    steps = ascending - median
    tail = len(steps) // 200
    inner = steps[tail : len(steps) - tail]
    if inner.any():
        steps = inner
    # In a unit in which no square overflows.
    unit = np.abs(steps).max() or 1.0
    return median, unit * (steps / unit).std() or 1.0


@storable
class Scales:
    """For distances and linear models: each feature as a standard score and as a rank, and a mark for its gaps."""

    def __init__(self, F: Floats, importances: Floats) -> None:
        """Of very many features, only the most important are kept, and fewer still get a rank."""
        self.kept = np.argsort(-importances, kind="stable")[:_MOST_SCALED]
        F = F[:, self.kept]
        self.marked = np.flatnonzero(np.isnan(F).any(axis=0))
        self.centre = np.zeros(F.shape[1])
        self.scale = np.ones(F.shape[1])
        self.knots = []
        for place, column in enumerate(F.T):
            present = column[~np.isnan(column)]
            ascending = np.sort(present) if len(present) else np.zeros(1)
            self.centre[place], self.scale[place] = _centre_and_scale(ascending)
            self.knots.append(_knots(ascending))
        self.ranked = np.flatnonzero([len(values) > 2 for values, _ in self.knots[:_MOST_RANKED]])
        #: The kept feature behind each column.
        self.sources = np.concatenate([np.arange(F.shape[1]), self.marked, self.ranked])
        self.n_plain = len(self.sources) - len(self.ranked)

    def __call__(self, F: Floats) -> Floats:
        F = F[:, self.kept]
        scores = ((F - self.centre) / self.scale).clip(-_FARTHEST, _FARTHEST)
        ranks = [np.interp(F[:, place], *self.knots[place]) for place in self.ranked]
        return np.nan_to_num(np.column_stack([scores, np.isnan(F[:, self.marked]), *ranks]), copy=False)


def softened(scaled: Floats) -> Floats:
    """Draw far scores in, to 3 at most, for learners that a single far row would mislead."""
    return scaled / np.sqrt(1 + (scaled / 3) ** 2)


def tempered(importances: Floats) -> Floats:
    """Return weights of the length 1 that favour the important columns, but rule none out."""
    weights = (importances / (importances.mean() or 1) + 0.1) ** 0.3
    return weights / np.linalg.norm(weights)
