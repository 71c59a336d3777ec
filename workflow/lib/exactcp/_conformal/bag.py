"""The examples that a measure is fitted on."""

from typing import Any, NamedTuple

from exactcp._arrays import Bools


class Bag(NamedTuple):
    """Rows, in the form that the measure reads, and their targets or labels 0 … n_classes − 1. A class may be empty."""

    X: Any
    y: Any
    n_classes: int = 0
    mondrian: bool = False
    seed: int = 0
    classes: Any = None  # the user's own label for each number
    names: Any = None  # the user's own names for the columns of X, if it had any
    categorical: Bools | None = None  # in a raw table, the columns whose numbers stand for categories
