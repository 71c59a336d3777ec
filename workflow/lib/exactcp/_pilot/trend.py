"""What a learner of the pilot owes. It is called a *trend*, since kriging then corrects it by the nearest rows.

To add one, write a file with a `storable` subclass of `Trend`, as `linear.py` does, and name it in `TRENDS` of
`learners.py`. Both tasks then blend it, list it in `candidates_`, and save it.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._pilot.boosting import N_FOLDS, Boosted

#: A learner with several models leaves one of so many parts of the pilot out of each, or one of boosting's folds.
N_PARTS = 2 * N_FOLDS
_MOST_MAIN_COLUMNS = 96


class Inputs(NamedTuple):
    """Some rows in the forms that a trend may use."""

    raw: Floats  # with a number for each category
    features: Floats  # numbers, with gaps
    scaled: Floats  # standard scores, marks of gaps and then ranks
    points: Floats  # in the metric of kriging


class Lesson(NamedTuple):
    """The pilot, in random order."""

    first_rows: Inputs  # as many as the bound on memory allows in every form
    categorical: Ints  # the raw columns that hold categories
    numbers: Ints  # the scaled columns that are the standard scores or the marks of numbers, or come of texts
    importances: Floats  # of the scaled columns, to boosting
    features: Floats  # of all rows
    Y: Floats  # (rows, outputs): the target, or the indicators of the classes
    has_classes: bool
    clusters: Ints | None  # if rows share some. What predicts a left-out row must lack its whole cluster
    parts: Ints  # of each row. A cluster lies in one part, and a part in the fold `part % N_FOLDS`
    n_judges: int  # the first rows, on which the parts of the blend are judged
    boosted: Boosted  # which comes first, since its importances shape the metric
    boosted_fits: Floats  # what the model of each fold gives for all rows
    seed: int
    n_jobs: int

    @property
    def main_columns(self) -> Ints:
        """The most important scaled columns, for a learner whose cost grows with their number."""
        return np.argsort(-self.importances, kind="stable")[:_MOST_MAIN_COLUMNS]


class Fits(NamedTuple):
    """What a trend says of the pilot's own rows."""

    #: (rows, outputs): each of the first rows as predicted without it. Later rows must not have been learnt from.
    left_out: Floats
    #: (models, rows, outputs), if there is a model for each fold or part: what it gives for the rows of `left_out`.
    by_model: Floats | None = None


class Trend(ABC):
    name: ClassVar[str]  # in `candidates_`
    gives_probabilities: ClassVar[bool] = False  # if not, a power sharpens its outputs for classes

    @classmethod
    @abstractmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, Fits]: ...

    @abstractmethod
    def predict(self, rows: Inputs) -> Floats:
        """Return an array (rows, outputs)."""
