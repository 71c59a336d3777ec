"""All that a fitted estimator knows, in one object that is never changed. A fit or an update swaps it whole."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.strata import Strata
from exactcp._frames.columns import Columns
from exactcp._frames.rows import join_rows, take_rows
from exactcp._pilot.draw import TOPPED_UP, Roles
from exactcp.measures._base import Encoder


class Examples(NamedTuple):
    X: Any  # as `Columns` read it
    y: np.ndarray  # the user's labels or targets
    groups: Floats | None = None  # a number for each example's group

    def take(self, positions: Ints) -> Self:
        groups = None if self.groups is None else self.groups[positions]
        return type(self)(take_rows(self.X, positions), self.y[positions], groups)

    def followed_by(self, new: Self, y: np.ndarray) -> Self:
        """Return both sets of examples, whose labels or targets together are `y`."""
        if (self.groups is None) != (new.groups is None):
            raise ValueError("groups must be given for all examples or for none.")
        groups = None if self.groups is None or new.groups is None else np.concatenate([self.groups, new.groups])
        return type(self)(join_rows(self.X, new.X), y, groups)


@dataclass(frozen=True)
class Settings:
    """The parameters as they were when `fit` was called. Updates keep to them."""

    measure: Any
    seed: int
    algorithm: str = "optimized"
    mondrian: bool = False
    encode: bool = False
    target_transform: str | None = None

    def strata(self, bag: Bag, groups: Floats | None, roles: Roles | None = None) -> Strata:
        """Return how the examples of a bag are ranked. Those of a pilot are left out."""
        y, n_labels = bag.y if bag.n_classes else np.zeros(len(bag.y), np.intp), max(bag.n_classes, 1)
        if roles is None:
            return Strata(y, n_labels, self.mondrian, groups)
        ranked = bag.ranked
        groups = None if groups is None else groups[ranked]
        return Strata(y[ranked], n_labels, self.mondrian, groups, topped_up=roles.of[ranked] == TOPPED_UP)

    def roles(self, bag: Bag, groups: Floats | None, standing: Roles | None) -> Roles | None:
        """Return the roles of a bag that is large enough for a pilot: those that are `standing`, or a new draw."""
        if len(bag.y) < self.measure._pilot_from:
            return None
        if standing is not None:
            return standing
        return Roles.drawn(bag, groups, self.strata(bag, groups).of if self.mondrian or groups is not None else None)


@dataclass(frozen=True)
class State:
    settings: Settings
    columns: Columns
    examples: Examples  # those that the measure is fitted on
    encoder: Encoder  # from rows as read to the points of `bag` and `model`
    bag: Bag
    model: Any = None  # None until an inductive estimator is calibrated
    strata: Any = None  # the `Strata` of the examples that a test row is ranked among, once there is a model
    declared: Any = None  # labels that keep a column while no example has them
    fitted_measure: Any = None  # of an inductive estimator, as are the calibration examples
    calibration: Examples | None = None
    roles: Roles | None = None  # of the examples of a full estimator, if they have a pilot

    def points(self, rows: Any) -> Any:
        """Return rows that `columns` has read as the points that `model` takes."""
        return self.encoder(self.columns.standard(rows))
