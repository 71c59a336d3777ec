"""The draw: which examples teach, which are ranked, and which are left out. Nothing else decides that.

A new row is ranked among examples that are exchangeable with it, given all that has taught the measure. Each example
gets one of four roles.

    PILOT      It teaches, and is not ranked.
    SAMPLED    It is ranked, as one of a fair sample of all rows.
    TOPPED_UP  It is ranked, but was picked for its class or group. So it counts in no wider ranking.
    LEFT_OUT   It is a copy of another example, or a further row of a cluster that gives one row to the ranking.

Every draw takes the same steps.

1. Copies that cannot be chance are left out (`copies.py`).
2. The other examples fall into *units*, which are put in random order. A unit is a row or, with clusters, a cluster.
3. The first units are the sample, and the rest are the pilot.

Those who draw differ in the size of the sample, and in how a cluster is ranked.

                   The sample                                    A ranked cluster gives
    for_full       all rows, or `sample_size` of a large table   one random row
    for_split      `calibration_size`                            all its rows, which share the weight of one
    for_selection  70%, or a third of a large table              one random row

A row of a new cluster has no other row of its cluster in the bag. So one random row of each of some clusters is
exchangeable with it, if their other rows are left out (Dunn, Wasserman and Ramdas, 2023). Where ranked rows teach
nothing, whole clusters can be ranked with weights (Lee, Barber and Willett, 2023). `docs/dependence.md` has the proof.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.levels import examples_needed
from exactcp._conformal.strata import Strata
from exactcp._estimators.copies import Copies, first_of_each
from exactcp._estimators.examples import Examples
from exactcp._estimators.labels import check_several
from exactcp._estimators.settings import Settings
from exactcp._frames.rows import take_rows
from exactcp._pilot.shuffle import shuffled
from exactcp.measures._model_keys import canonical_order, row_keys

ROLES = PILOT, SAMPLED, TOPPED_UP, LEFT_OUT = range(4)

# What a stratum takes from the rest if it can, and the most. 19 rows are enough for the level 0.95.
_LEAST_TOP_UP, _MOST_TOP_UP = 19, 200
# A top-up leaves the pilot this many units of each class, or a third of those that it had if that is fewer.
_KEPT_OF_A_CLASS = 5
# Clusters that are not ranked teach apart from the others if they have this many rows.
_PILOT_ROWS = 450
# For a measure that learns from a pilot, 19 clusters are ranked only if that leaves it this many.
_PILOT_CLUSTERS = 3


@dataclass(frozen=True)
class Draw:
    roles: Ints  # of each example
    n_drawn: int = 0  # the size of a full estimator's sample before any update, or 0 if it took no sample
    #: Whether the pilot teaches once, before any row is ranked. If not, it stays in the bag, with the weight 0.
    is_pilot_apart: bool = False
    by_cluster: bool = False
    copies: Copies | None = None  # what the rule for copies found, if it was asked
    order: Ints | None = None  # in which the examples are to be taken, if that matters

    @property
    def is_sample(self) -> bool:
        return self.n_drawn > 0

    @property
    def is_ranked(self) -> Bools:
        return (self.roles == SAMPLED) | (self.roles == TOPPED_UP)

    @property
    def n_copies(self) -> int:
        """How many examples are left out as copies."""
        return 0 if self.copies is None else self.copies.n_left_out

    @cached_property
    def scored(self) -> Ints | None:
        """The examples that a model gives a score, or None if that is all of them."""
        return np.flatnonzero(self.is_ranked) if self.is_pilot_apart else self.members

    @cached_property
    def members(self) -> Ints | None:
        """The examples that are not left out, or None if that is all of them."""
        is_member = self.roles != LEFT_OUT
        return None if is_member.all() else np.flatnonzero(is_member)

    def having(self, role: int) -> Ints:
        if self.order is None:
            return np.flatnonzero(self.roles == role)
        return self.order[self.roles[self.order] == role]

    def for_measure(self, bag: Bag) -> Bag:
        """Return a bag of all examples without those that are left out, and with a pilot that is apart marked."""
        bag = _part_of(bag, self.members)
        if self.is_pilot_apart:
            bag = bag._replace(in_pilot=_at(self.roles, self.members) == PILOT)
        return bag

    def strata(self, bag: Bag, examples: Examples, mondrian: bool) -> Strata:
        """Return how the examples that get a score are ranked. The bag has all of the examples."""
        scored = self.scored
        weights = _at(examples.weights, scored)
        if self.by_cluster:
            weights = _weights_in_clusters(weights, _at(examples.clusters, scored), _at(self.is_ranked, scored))
        topped_up = _at(self.roles, scored) == TOPPED_UP if self.is_sample else None
        labels = _at(_labels(bag), scored)
        return Strata(labels, max(bag.n_classes, 1), mondrian, _at(examples.groups, scored), weights, topped_up)

    def places_in(self, old: Self, kept: Ints) -> Ints | None:
        """Return where the first members stood among the old ones, or None if no update leads from those to these.

        The examples start with the old ones at `kept`. An update either adds members or takes some away.
        """
        if self.by_cluster:
            return None
        if old.members is None and self.members is None:
            return kept
        before = _at(np.arange(len(old.roles)), old.members)
        now = _at(np.arange(len(self.roles)), self.members)
        staying = kept[now[now < len(kept)]]
        if np.isin(staying, before).all() and len(staying) in (len(before), len(now)):
            return before.searchsorted(staying)
        return None


# Full conformal prediction


def for_full(
    settings: Settings, bag: Bag, examples: Examples, old: Draw | None = None, kept: Ints | None = None
) -> Draw:
    """Return the draw for a bag of all examples, `with_clusters`. An `old` draw's roles stand as long as they can.

    The examples start with the old ones at `kept`. Without that, they are the old ones.
    """
    if old is not None and old.is_sample and kept is None:
        _check_stored(old, settings, examples)
        if old.by_cluster:
            return old
    if examples.clusters is not None:
        return _of_clusters(settings, bag, examples)

    draw = _without_copies(settings, bag, examples)
    if len(bag.y) - draw.n_copies < settings.measure._pilot_from:
        return draw

    members = np.flatnonzero(draw.roles != LEFT_OUT)
    roles = draw.roles.copy()
    standing = None if old is None else _standing_roles(old, draw, kept)
    if old is not None and standing is not None:
        roles[members] = standing
        added = bag.y[len(bag.y) if kept is None else len(kept) :]
        # Where classes are ranked apart, the pilot must know each (`_last_of_each_class`).
        if not settings.mondrian or np.isin(added, bag.y[roles == PILOT]).all():
            return replace(draw, roles=roles, n_drawn=old.n_drawn, is_pilot_apart=True)

    # Weights waste rows, so they call for more.
    weights = _at(examples.weights, draw.members)
    is_weighted = weights is not None and np.ptp(weights) > 0
    size = len(members) // 3 if is_weighted else sample_size(len(members))
    units = members[shuffled(_part_of(bag, draw.members), _at(examples.groups, draw.members))]
    roles[units] = _roles_of_units(units, size, settings, bag, examples)
    return replace(draw, roles=roles, n_drawn=size, is_pilot_apart=True)


def sample_size(n_rows: int) -> int:
    """A quarter of the rows, or a third where that is too few for the level 0.995, and at most 15√n."""
    return min(max(n_rows // 4, min(n_rows // 3, 199)), math.isqrt(15**2 * n_rows))


def _check_stored(draw: Draw, settings: Settings, examples: Examples) -> None:
    """A draw may come from a file, and compiled loops trust the sizes of what they are given."""
    n_pilot = np.count_nonzero(draw.roles == PILOT)
    if draw.by_cluster:
        can_be_apart = settings.measure._pilot_from < np.inf and n_pilot >= _PILOT_ROWS
        fits = len(draw.roles) == len(examples.y) and (can_be_apart or not draw.is_pilot_apart)
    else:
        fits = len(draw.roles) <= len(examples.y) and n_pilot >= 0.1 * np.count_nonzero(draw.roles != LEFT_OUT)
    if not (fits and draw.is_ranked.any() and draw.by_cluster == (examples.clusters is not None)):
        raise ValueError("the pilot does not match the rows")


def _standing_roles(old: Draw, new: Draw, kept: Ints | None) -> Ints | None:
    """Return the roles of the new members by the old draw, or None where a new draw is due.

    New examples join the sample. A draw is due once that has doubled or halved, or the pilot has lost an example.
    """
    if not old.is_sample:
        return None
    before = _at(old.roles, old.members)
    n_members = len(new.roles) - new.n_copies
    if kept is None:
        return before if len(before) == n_members else None
    places = new.places_in(old, kept)
    if places is None:
        return None
    roles = np.full(n_members, SAMPLED, np.int8)
    roles[: len(places)] = before[places]
    is_pilot_whole = np.count_nonzero(roles == PILOT) == np.count_nonzero(before == PILOT)
    n_sampled = np.count_nonzero(roles == SAMPLED)
    return roles if is_pilot_whole and old.n_drawn / 2 < n_sampled < 2 * old.n_drawn else None


def _roles_of_units(
    units: Ints, size: int, settings: Settings, bag: Bag, examples: Examples, n_reserved: int = 0
) -> Ints:
    """Return the roles of units in random order, each of which is given as the example that stands for it.

    Where rows are ranked within classes or groups, the sample is *topped up* from the rest, so that a small stratum
    has enough. Who is taken depends on the strata and the order of the rest alone. So the sample is still a fair one of
    all units, and with the top-up it is a fair one of each stratum. The last `n_reserved` units are never taken.
    """
    roles = np.full(len(units), PILOT, np.int8)
    roles[:size] = SAMPLED
    if not settings.mondrian and examples.groups is None:
        return roles

    rest = units[size:]
    labels = _labels(bag)[rest]
    strata = Strata(labels, max(bag.n_classes, 1), settings.mondrian, _at(examples.groups, rest))
    is_taken = _top_up(strata.of)
    is_taken[len(rest) - n_reserved :] = False
    if settings.mondrian and settings.measure._pilot_from < np.inf:
        is_taken &= ~_last_of_each_class(labels)
    roles[size:][is_taken] = TOPPED_UP
    return roles


def _top_up(strata: Ints) -> Bools:
    """Take half of each stratum, or more if that is little, so long as a quarter of all stays for the pilot."""
    sizes = np.bincount(strata)
    for least in range(_LEAST_TOP_UP, -1, -1):
        taken = np.minimum((sizes // 2).clip(least, _MOST_TOP_UP), sizes)
        if taken.sum() <= 0.75 * len(strata):
            break
    return _places_among_equals(strata) < taken[strata]


def _last_of_each_class(labels: Ints) -> Bools:
    """Return those that must teach. A class that the pilot lacks looks as likely for one row as for any other."""
    sizes = np.bincount(labels)[labels]
    n_kept = np.minimum(np.ceil(sizes / 3), _KEPT_OF_A_CLASS)
    return _places_among_equals(labels) >= sizes - n_kept


def _of_clusters(settings: Settings, bag: Bag, examples: Examples) -> Draw:
    order = _in_random_order(bag)
    clusters = bag.clusters[order]
    takes_pilot = settings.measure._pilot_from < np.inf
    size, n_reserved = _n_ranked_clusters(np.bincount(clusters), takes_pilot)

    # Each cluster's first row in the random order stands for it.
    _, firsts = np.unique(clusters, return_index=True)
    units = order[firsts]
    of_clusters = _roles_of_units(units, size, settings, bag, examples, n_reserved)

    pilot = order[of_clusters[clusters] == PILOT]
    is_apart = takes_pilot and len(pilot) >= _PILOT_ROWS
    roles = np.full(len(order), LEFT_OUT, np.int8)
    roles[units] = of_clusters
    roles[pilot] = PILOT
    return Draw(roles, size, is_apart, by_cluster=True)


def _n_ranked_clusters(sizes: Ints, takes_pilot: bool) -> tuple[int, int]:
    """Return how many of the first clusters are the sample, and how many of the last must stay unranked.

    One less than a multiple of 10 or 20 makes the usual levels whole ranks, so that no coverage is given away.
    """
    n = len(sizes)
    if n < 19 + (_PILOT_CLUSTERS if takes_pilot else 0):
        usual = min(n, 9)
    else:
        wanted = min(0.4 * n, 15 * math.sqrt(n))
        usual = 20 * max(round(wanted / 20), 1) - 1
    nearly_all = (n - n // 50) // 10 * 10 - 1
    if not takes_pilot or nearly_all <= usual:
        return usual, 0

    # Where too few rows would be left for a pilot, they stay in the bag, and rows with others of their cluster mislead
    # the choice of a model. So nearly all clusters are then ranked. A cluster's size may say something of its rows, so
    # only clusters that are unranked either way may tell how large the pilot would be.
    deciding = sizes[nearly_all:]
    is_pilot_small = deciding.sum() * (n - usual) < _PILOT_ROWS * len(deciding)
    return nearly_all if is_pilot_small else usual, len(deciding)


def _in_random_order(bag: Bag) -> Ints:
    """Return the positions in a random order that ignores the given one, for rows of any kind."""
    if isinstance(bag.X, np.ndarray) and bag.X.dtype == np.float64 and bag.X.ndim == 2:
        return shuffled(bag, bag.clusters)
    order = canonical_order(row_keys(bag.X), row_keys(np.column_stack([bag.y, bag.clusters])), bag.seed)
    return order[np.random.default_rng(bag.seed).permutation(len(order))]


# Split conformal prediction


def for_split(settings: Settings, bag: Bag, examples: Examples, calibration_size: Any) -> Draw:
    """The pilot is the part that the measure is fitted on, and the sample calibrates it."""
    if examples.clusters is not None:
        draw = for_calibration(examples)
        units = cluster_numbers_at_random(examples.clusters, settings.seed)
    else:
        draw = _without_copies(settings, bag, examples)
        n_members = np.count_nonzero(draw.is_ranked)
        units = np.argsort(np.random.default_rng(settings.seed).permutation(n_members))
    size = _calibration_count(calibration_size, units.max() + 1)
    roles = draw.roles.copy()
    roles[draw.is_ranked] = np.where(units < size, SAMPLED, PILOT)
    return replace(draw, roles=roles, is_pilot_apart=True)


def for_calibration(examples: Examples) -> Draw:
    """Examples that are given to calibrate are all ranked."""
    if examples.clusters is not None:
        check_several(len(np.unique(examples.clusters)))
    return Draw(np.full(len(examples.y), SAMPLED, np.int8), by_cluster=examples.clusters is not None)


def _calibration_count(size: Any, n_units: int) -> int:
    if size is None:
        return 0
    if n_units < 2:
        raise ValueError("X has 1 sample, but fitting and calibration need one each.")
    if isinstance(size, Integral) and not isinstance(size, bool) and 0 < int(size) < n_units:
        return int(size)
    if isinstance(size, Real) and 0 < float(size) < 1:
        return min(max(round(float(size) * n_units), 1), n_units - 1)
    raise ValueError(
        f"calibration_size must be a share between 0 and 1, a count from 1 to {n_units - 1}, or None; got {size!r}."
    )


# Selection


def for_selection(fitted: Draw, examples: Examples, seed: int, teaching_share: float) -> Draw:
    """Draw anew from the examples of a fit. Its copies stay out, but every row of a cluster may serve again."""
    members = np.arange(len(examples.y)) if fitted.by_cluster else np.flatnonzero(fitted.roles != LEFT_OUT)
    keys = row_keys(take_rows(examples.X, members)), row_keys(examples.y[members])
    order = members[canonical_order(*keys, seed)]
    order = order[np.random.default_rng([seed, len(order)]).permutation(len(order))]
    units: Ints = np.arange(len(order))
    if examples.clusters is not None:
        units = cluster_numbers_at_random(examples.clusters, seed)[order]

    teaches = units < teaching_share * (units.max() + 1)
    pilot = order[teaches]
    sample = order[~teaches][first_of_each(units[~teaches])]
    roles = np.full(len(examples.y), LEFT_OUT, np.int8)
    roles[pilot] = PILOT
    roles[sample] = SAMPLED
    return replace(fitted, roles=roles, order=np.append(pilot, sample))


def as_fitted_for_selection(fitted: Draw, is_top_up_fair: bool) -> Draw:
    """Keep the pilot of a fit. A top-up is a fair sample of its own group, unless it was picked by class too."""
    role_of_top_up = SAMPLED if is_top_up_fair else LEFT_OUT
    return replace(fitted, roles=np.where(fitted.roles == TOPPED_UP, role_of_top_up, fitted.roles))


# Ranking among some examples alone, as `ids.py` does


def only_among(draw: Draw, chosen: Bools) -> Draw:
    """For a selection, let the ranked examples that are not chosen teach instead."""
    return replace(draw, roles=np.where(draw.is_ranked & ~chosen, PILOT, draw.roles))


def weights_among(draw: Draw, strata: Strata, chosen: Bools, row_weight: int, level: float) -> Floats:
    """For a fitted model, return weights that rank a row of this weight among the chosen examples.

    Where a stratum has too few of those for the level, all of it is ranked.
    """
    chosen = _at(chosen, draw.scored)
    are_enough = np.bincount(strata.of, chosen)[strata.of] >= row_weight * examples_needed(level)
    return strata.weights * strata.unit * np.where(are_enough, chosen / row_weight, 1)


# The steps that all share


def _without_copies(settings: Settings, bag: Bag, examples: Examples) -> Draw:
    """Return the draw that ranks every example but the copies that cannot be chance."""
    copies = None
    if settings.copies == "drop":
        copies = Copies.declared(examples.X, bag.y, examples.groups)
    elif settings.copies == "auto" and settings.measure._leaves_out_copies:
        copies = Copies.among(examples.X, bag.y, examples.groups)

    roles = np.full(len(bag.y), SAMPLED, np.int8)
    if copies is not None and copies.are_beyond_chance:
        roles[copies.of_earlier_rows] = LEFT_OUT
    return Draw(roles, copies=copies)


def cluster_numbers_at_random(clusters: Floats, seed: int) -> Ints:
    """Number the clusters from 0, in an order that has nothing to do with their rows."""
    names, numbers = np.unique(clusters, return_inverse=True)
    check_several(len(names))
    return np.random.default_rng([seed, len(names)]).permutation(len(names))[numbers]


def with_clusters(bag: Bag, examples: Examples) -> Bag:
    """Return a bag that knows the examples' clusters, if they have any."""
    if examples.clusters is None:
        return bag
    return bag._replace(clusters=cluster_numbers_at_random(examples.clusters, bag.seed))


def _weights_in_clusters(weights: Floats | None, clusters: Floats, is_ranked: Bools) -> Floats | None:
    """A cluster weighs as much as the new row, which stands for its own. Its ranked rows share that weight."""
    _, numbers, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    if is_ranked.all() and len(sizes) == len(clusters):
        return weights
    return np.where(is_ranked, 1.0 if weights is None else weights, 0.0) / sizes[numbers]


def _places_among_equals(numbers: Ints) -> Ints:
    """Return for each number how many equal ones come before it."""
    order = np.argsort(numbers, kind="stable")
    ascending = numbers[order]
    places = np.empty(len(numbers), np.intp)
    places[order] = np.arange(len(numbers)) - ascending.searchsorted(ascending)
    return places


def _labels(bag: Bag) -> Ints:
    return bag.y if bag.n_classes else np.zeros(len(bag.y), np.intp)


def _part_of(bag: Bag, positions: Ints | None) -> Bag:
    if positions is None:
        return bag
    return bag._replace(X=take_rows(bag.X, positions), y=bag.y[positions], clusters=_at(bag.clusters, positions))


def _at(values: Any, positions: Ints | None) -> Any:
    """No positions stand for all of them, and no values stay none."""
    return values if values is None or positions is None else values[positions]
