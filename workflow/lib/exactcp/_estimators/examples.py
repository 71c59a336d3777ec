"""Rows with all that the user has said of them, once that is checked."""

from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._frames.rows import join_rows, take_rows


class About(NamedTuple):
    """What the user says of some rows beside their features and targets, as it is given."""

    groups: Any = None
    weights: Any = None
    clusters: Any = None


class Examples(NamedTuple):
    X: Any  # as `Columns` read it
    y: np.ndarray  # the user's labels or targets
    groups: Floats | None = None  # a number for each example's group
    weights: Floats | None = None
    clusters: Floats | None = None  # numbered as groups are

    def take(self, positions: Ints) -> Self:
        return type(self)._make([None if part is None else take_rows(part, positions) for part in self])

    def check_alike(self, new: Self) -> None:
        for name in About._fields:
            if (getattr(self, name) is None) != (getattr(new, name) is None):
                raise ValueError(f"{name} must be given for all examples or for none.")

    def followed_by(self, new: Self, y: np.ndarray) -> Self:
        """Return both sets of examples, whose labels or targets together are `y`."""
        self.check_alike(new)
        about = {}
        for name in About._fields:
            ours, theirs = getattr(self, name), getattr(new, name)
            about[name] = None if ours is None else np.concatenate([ours, theirs])
        return type(self)(join_rows(self.X, new.X), y, **about)


class Asked(NamedTuple):
    """Rows to predict."""

    rows: Any  # as `Columns` read them
    groups: Floats | None = None
    weights: Floats | None = None
    group_names: Any = None  # the user's own, for messages
