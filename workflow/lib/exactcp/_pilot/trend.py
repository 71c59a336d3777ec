"""What a learner of the pilot owes. It is called a *trend*, since kriging then corrects it by the nearest rows.

To add one, write a file with a `storable` subclass of `Trend`, as `smooth.py` does, and name it in `TRENDS` of
`learners.py`. Both tasks then blend it, list it in `candidates_`, and save it.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

from exactcp._arrays import Floats, Ints
from exactcp._pilot.boosting import Boosted


class Inputs(NamedTuple):
    """Some rows in the three forms that a trend may use."""

    features: Floats  # numbers, with gaps
    scaled: Floats  # standard scores, marks of gaps and then ranks
    points: Floats  # in the metric of kriging


class Lesson(NamedTuple):
    """The pilot, in random order."""

    first_rows: Inputs  # as many as the bound on memory allows in every form
    n_plain: int  # how many of the scaled columns come before the ranks
    features: Floats  # of all rows
    Y: Floats  # (rows, outputs): the target, or the indicators of the classes
    clusters: Ints | None  # if rows share some. What predicts a left-out row must lack its whole cluster
    n_judges: int  # the first rows, on which the parts of the blend are judged
    boosted: Boosted  # which comes first, since its importances shape the metric
    boosted_fits: Floats  # what each of its models gives for all rows
    folds: Ints  # which of those models has left each row out
    seed: int
    n_jobs: int


class Fits(NamedTuple):
    """What a trend says of the pilot's own rows."""

    #: (rows, outputs): each of the first rows as predicted without it. Later rows must not have been learnt from.
    left_out: Floats
    #: (folds, rows, outputs), if there is a model for each fold: what it gives for all rows.
    by_fold: Floats | None = None


class Trend(ABC):
    name: ClassVar[str]  # in `candidates_`
    gives_probabilities: ClassVar[bool] = False  # if not, a softmax sharpens its outputs for classes

    @classmethod
    @abstractmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, Fits]: ...

    @abstractmethod
    def predict(self, rows: Inputs) -> Floats:
        """Return an array (rows, outputs)."""
