"""All that a fitted estimator knows, in one object that is never changed. A fit or an update swaps it whole."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.ends import WithEnds
from exactcp._conformal.strata import Strata
from exactcp._estimators.copies import Copies, Seen, first_of_each
from exactcp._estimators.target_scales import TargetScale, checked_scale
from exactcp._frames.columns import Columns
from exactcp._frames.dependence import is_id_name, repeating_id
from exactcp._frames.rows import column_of, join_rows, take_rows
from exactcp._pilot.classification import ClassBlend
from exactcp._pilot.draw import TOPPED_UP, Roles
from exactcp._pilot.model import PilotModel
from exactcp._pilot.regression import TargetBlend
from exactcp._recent import Recent
from exactcp.measures._base import Encoder


class About(NamedTuple):
    """What the user says of some rows, beside their features and targets."""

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

    def followed_by(self, new: Self, y: np.ndarray) -> Self:
        """Return both sets of examples, whose labels or targets together are `y`."""
        about = {}
        for name in About._fields:
            ours, theirs = getattr(self, name), getattr(new, name)
            if (ours is None) != (theirs is None):
                raise ValueError(f"{name} must be given for all examples or for none.")
            about[name] = None if ours is None else np.concatenate([ours, theirs])
        return type(self)(join_rows(self.X, new.X), y, **about)


@dataclass(frozen=True)
class Settings:
    """The parameters as they were when `fit` was called. Updates keep to them."""

    measure: Any
    seed: int
    algorithm: str = "optimized"
    mondrian: bool = False
    encode: bool = False
    target_transform: str | None = None
    target_range: Any = None
    copies: str = "auto"

    @cached_property
    def scale(self) -> TargetScale:
        return checked_scale(self.target_transform, self.target_range)

    def strata(self, bag: Bag, groups: Floats | None, weights: Floats | None, roles: Roles | None = None) -> Strata:
        """Return how the examples of a bag are ranked. Those of a pilot are left out or, if it is unmarked, weigh 0."""
        y, n_labels = bag.y if bag.n_classes else np.zeros(len(bag.y), np.intp), max(bag.n_classes, 1)
        if roles is not None and bag.in_pilot is None:
            weights = np.where(roles.in_pilot, 0.0, 1.0 if weights is None else weights)
        if roles is None or bag.in_pilot is None:
            return Strata(y, n_labels, self.mondrian, groups, weights)
        ranked = bag.ranked
        groups, weights = (None if part is None else part[ranked] for part in (groups, weights))
        return Strata(y[ranked], n_labels, self.mondrian, groups, weights, roles.of[ranked] == TOPPED_UP)

    def roles(self, bag: Bag, examples: Examples, standing: Roles | None) -> Roles | None:
        """Return the roles of a bag that is large enough for a pilot: those that are `standing`, or a new draw."""
        if len(bag.y) < self.measure._pilot_from:
            return None
        if standing is not None and len(standing.of) == len(bag.y):
            return standing
        groups, is_weighted = examples.groups, examples.weights is not None and np.ptp(examples.weights) > 0
        strata = self.strata(bag, groups, None).of if self.mondrian or groups is not None else None
        return Roles.drawn(bag, groups, strata, bool(is_weighted))

    def without_copies(self, bag: Bag, examples: Examples) -> tuple[Ints | None, Seen | None]:
        """Return the examples that are left without their copies, and those whose copies are never ruled out."""
        if self.copies == "keep" or (self.copies == "auto" and not self.measure._leaves_out_copies):
            return None, None
        find = Copies.among if self.copies == "auto" else Copies.declared
        found = find(examples.X, bag.y, examples.groups)
        if found.numbers is None or not found.may_tip:
            return None, None
        if not found.are_beyond_chance:
            return None, Seen.of(examples.X, examples.y)
        members = first_of_each(found.numbers)
        twin_weight = len(members) / len(bag.y) if self.copies == "auto" else None
        return members, Seen.of(examples.X, examples.y, twin_weight)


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
    roles: Roles | None = None  # of the bag of a full estimator, if it has a pilot
    members: Ints | None = None  # the examples in that bag, unless all are
    seen: Seen | None = None  # if a copy of an example is never ruled out
    among: Bools | None = None  # if only some of the examples may calibrate a selection
    recent: Recent = field(default_factory=Recent)  # what was worked out from these examples for earlier calls

    @property
    def known_ids(self) -> tuple[int, np.ndarray] | None:
        """The position and the values of a column that holds a repeating id, unless the examples have clusters."""
        return self.recent.get("ids", self._find_ids)

    def _find_ids(self) -> tuple[int, np.ndarray] | None:
        parts = [part for part in (self.examples, self.calibration) if part is not None and part.X is not None]
        if self.columns.names is None or not parts or parts[0].clusters is not None:
            return None
        places = [place for place, name in enumerate(self.columns.names) if is_id_name(name)]
        ids = {place: pd.concat([self.cells(part.X, place) for part in parts]) for place in places}
        place = repeating_id(ids)
        return None if place is None else (place, ids[place].unique())

    def cells(self, rows: Any, place: int) -> pd.Series:
        """Return a column of rows that `columns` has read, with one spelling for each category."""
        cells = column_of(rows, place)
        if place in self.columns.categories:
            return pd.Series(self.columns.categories[place].standard(cells.to_numpy(), self.columns.keys))
        return cells

    def with_seen_again(self, twin_weight: float | None) -> Self:
        """Return an inductive state that never rules out a copy of its examples, those that calibrate it included."""
        parts = [part for part in (self.examples, self.calibration) if part is not None]
        X, y = np.vstack([part.X for part in parts]), np.hstack([part.y for part in parts])
        return replace(self, seen=Seen.of(X, y, twin_weight))

    @property
    def n_copies(self) -> int:
        """How many examples of a full estimator are left out as copies."""
        return 0 if self.members is None or self.seen is None else len(self.examples.y) - len(self.members)

    @property
    def blend(self) -> Any:
        """What a pilot has taught, or an inductive estimator's examples in the same way, or else None."""
        inner = self.model.model if isinstance(self.model, WithEnds) else self.model
        found = inner.blend if isinstance(inner, PilotModel) else self.fitted_measure
        return found if isinstance(found, ClassBlend | TargetBlend) else None

    def points(self, rows: Any) -> Any:
        """Return rows that `columns` has read as the points that `model` takes."""
        return self.encoder(self.columns.standard(rows))
