"""How a node chooses its cut.

**Candidates.** A node has two *pivots*: its examples of lowest and of highest hashed priority. It tries `n_blocks`
blocks of LANES neighbouring columns, from a hashed column on. Each column gives two candidates: the rows below the
first pivot's value, and the rows above the second's. Gaps lie at a hashed end. Categories are put in a hashed order,
and their second candidate is the pivot's category alone. If no candidate splits the node, the pivots swap roles for
another *turn*, and then the next columns come, until all have been tried.

**Gain.** Give each example a vector: the unit vector of its class, or the height of its bin. A side with m examples
whose vectors sum to s has the squared error Σ|v|² − |s|²/m. The first term does not depend on the cut, so the best cut
has the largest gain |s₁|²/m₁ + |s₂|²/m₂, and the first candidate wins a tie. For classes this is Gini's criterion. The
sums are integers, so no order of the rows or numbering of the classes can change a gain.

**Bonus.** The gain is that of the whole node plus |μ₁ − μ₂|²·m₁·m₂/m, for the sides' means μ. Where no candidate tells
much apart, it is mostly noise, and one odd example would pick another cut and so another subtree. So each candidate has
a small bonus added to |μ₁ − μ₂|², the first the largest. Such a node is then cut evenly, and whatever the labels.

**A test row** joins the node. With weight w in channel c, it turns |s|² on its own side into
|s|² + w·(2·s_c + w). So the node is counted once, without the test row, and each label then costs a few operations.
"""

from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._forest.hashing import below, mix, priority
from exactcp._forest.table import Table
from exactcp._jit.compiler import bare_kernel, inline_kernel, int32, int64
from exactcp._jit.vectors import LANES, as_bits, doubles, integers, largest, lowest_bit, ones, prefetch, store, where
from exactcp._jit.vectors import load_short as load

# A cut is one integer: its pivot's row in the high half, and in the low half its turn and its number in that turn.
LEAF = -1
CANDIDATE = 0xFFFFFFFF
_LEAST = -(2**31)
_TILE = 64  # rows
_IN_A_LINE = 16  # codes in a cache line
_AHEAD = 16  # rows
_TURN = 14  # bits
MIXED = -1  # in place of the one label that all examples of a node have
SMALLEST_SPLIT = 5  # examples
BLOCK = 2 * LANES  # candidates


class TestRow(NamedTuple):
    """As a pivot, a test row has the row number after the table's last."""

    codes: Ints
    key: int


class Counts(NamedTuple):
    """Room for what is counted in one node. A *place* numbers the channels that occur in it."""

    channels: Ints  # at each place
    totals: Ints  # at each place
    places: Ints  # of each channel; stale unless `channels` agrees
    marks: Ints  # of each example: its class's place, or its bin's height
    sums: Ints  # for each candidate, over the rows that it picks: their number, and then their sum at each place
    picked: Ints  # for each candidate, whether it picks the test row, whose side is *near*. The other is *far*.
    terms: Floats  # for each candidate: the near |s|², 1 / the near m, the far |s|²/m, and the bonus
    gains: Floats


def blank_counts(table: Table) -> Counts:
    channels, candidates = 1 if table.regression else len(table.weights), table.n_blocks * BLOCK
    sizes = channels, channels, channels, len(table.keys), (channels + 1) * candidates, candidates
    channel, totals, places, marks, sums, picked = (np.zeros(size, np.int32) for size in sizes)
    return Counts(channel, totals, places, marks, sums, picked, np.empty(4 * candidates), np.empty(candidates))


@inline_kernel
def place_of(counts: Counts, n_places: int, channel: int) -> int:
    """Return the channel's place, or `n_places` if it has none."""
    place = counts.places[channel]
    return place if place < n_places and counts.channels[place] == channel else n_places


@inline_kernel
def add_up(table: Table, counts: Counts, rows: Ints) -> tuple[int, int]:
    """Fill the marks and totals of a node's examples. Return the number of places, and their one label or MIXED."""
    if len(rows) == 0:
        return 0, MIXED
    label, n_places = table.labels[rows[0]], 0
    if table.regression:
        total = differences = 0
        for i in range(len(rows)):
            counts.marks[i] = table.weights[table.labels[rows[i]]]
            total += counts.marks[i]
            differences |= table.labels[rows[i]] ^ label
        counts.totals[0] = total
        return 1, MIXED if differences else label
    for i in range(len(rows)):
        channel = table.labels[rows[i]]
        place = place_of(counts, n_places, channel)
        if place == n_places:
            counts.channels[place], counts.places[channel], counts.totals[place] = channel, place, 0
            n_places += 1
        counts.marks[i] = place
        counts.totals[place] += 1
    return n_places, label if n_places == 1 else MIXED


@inline_kernel
def find_pivots(table: Table, rows: Ints, path: int) -> tuple[int, int]:
    low = high = int64(rows[0])
    lowest = highest = priority(table.keys[low], path)
    for i in range(1, len(rows)):
        rank = priority(table.keys[rows[i]], path)
        low, high = rows[i] if rank < lowest else low, rows[i] if rank > highest else high
        lowest, highest = min(lowest, rank), max(highest, rank)
    return low, high


@inline_kernel
def pivots_with(table: Table, test: TestRow, path: int, low: int, high: int) -> tuple[int, int]:
    """Return a node's pivots once the test row has joined it."""
    rank, row = priority(test.key, path), len(table.keys)
    lowest, highest = priority(table.keys[low], path), priority(table.keys[high], path)
    return row if rank < lowest else low, row if rank > highest else high


@inline_kernel
def _block(table: Table, path: int, turn: int, number: int) -> tuple[int, int, int]:
    """Return a block's first column, the odd factor that orders categories, and the shift that places gaps."""
    n_columns, block = table.codes.shape[1] - LANES + 1, (turn >> 1) * table.n_blocks + number
    column = below(path, n_columns) + block * LANES
    while column >= n_columns:
        column -= n_columns
    bits = mix(path, 2 + block)
    return column, bits | 1, -(bits & 1)


@inline_kernel
def _block_lanes(
    table: Table, test: TestRow, path: int, turn: int, number: int, low: int, high: int
) -> tuple[Any, ...]:
    """Return the first column of one of a turn's blocks, and what `_picks` needs of it."""
    column, factor, shift = _block(table, path, turn, number)
    categorical = load(table.categorical, column) > 0
    factors = where(categorical, integers(factor), 1)
    first, second = (high, low) if turn & 1 else (low, high)
    first_codes = load(test.codes if first == len(table.keys) else table.codes[first], column)
    second_codes = load(test.codes if second == len(table.keys) else table.codes[second], column)
    pivot = second_codes * factors + shift
    # Both tests become one comparison: v > p is ~v < ~p, and v = p is v ^ p ^ LEAST < LEAST + 1.
    flips, limits = where(categorical, pivot ^ _LEAST, -1), where(categorical, _LEAST + 1, pivot ^ -1)
    return column, (factors, shift, first_codes * factors + shift, flips, limits)


@inline_kernel
def _picks(codes: Any, block: tuple[Any, ...]) -> tuple[Any, Any]:
    """Return, as −1 or 0, whether the first and the second candidate of each column pick a row."""
    factors, shift, first_limits, flips, second_limits = block
    values = codes * factors + shift
    return ones(values < first_limits), ones((values ^ flips) < second_limits)


@inline_kernel
def count(
    table: Table, counts: Counts, test: TestRow, rows: Ints, path: int, turn: int, low: int, high: int, n_places: int
) -> None:
    """Fill the sums of a turn's candidates. The test row may be a pivot, but is not counted."""
    for at in range(0, (n_places + 1) * table.n_blocks * BLOCK, LANES):
        store(counts.sums, at, integers(0))
    # The rows are scattered in memory. A tile of them stays in the cache from one block to the next.
    for start in range(0, len(rows), _TILE):
        tile, marks = rows[start : start + _TILE], counts.marks[start:]
        _fetch(table, tile, path, turn)
        for number in range(table.n_blocks):
            column, block = _block_lanes(table, test, path, turn, number, low, high)
            _count_block(table, counts.sums[number * BLOCK :], tile, marks, column, block, n_places)


@inline_kernel
def _fetch(table: Table, rows: Ints, path: int, turn: int) -> None:
    """Each node tries other columns of a wide table. Asking for them all at once makes one wait of many."""
    width, first = table.codes.shape[1], _block(table, path, turn, int64(0))[0]
    for row in rows[: len(rows) * (width > 2 * table.n_blocks * LANES)]:
        for column in range(first, min(first + table.n_blocks * LANES + _IN_A_LINE, width), _IN_A_LINE):
            prefetch(table.codes, row * width + column)


@inline_kernel
def _add(sums: Ints, at: int, first: Any, second: Any) -> None:
    store(sums, at, load(sums, at) + first)
    store(sums, at + LANES, load(sums, at + LANES) + second)


@inline_kernel
def _count_block(
    table: Table, sums: Ints, rows: Ints, marks: Ints, column: int, block: tuple[Any, ...], n_places: int
) -> None:
    codes, width, stride = table.codes, table.codes.shape[1], table.n_blocks * BLOCK
    first_size = second_size = first_sum = second_sum = zero = integers(0)
    if n_places <= 2:
        # One running sum is enough, and stays in a register: that of the heights, or of the second class.
        for i in range(len(rows)):
            first, second = _picks(load(codes, rows[i] * width + column), block)
            first_size, second_size = first_size - first, second_size - second
            first_sum, second_sum = first_sum + (first & marks[i]), second_sum + (second & marks[i])
        if not table.regression:
            _add(sums, stride, first_size - first_sum, second_size - second_sum)
        _add(sums, n_places * stride, first_sum, second_sum)
    else:
        for i in range(len(rows)):
            first, second = _picks(load(codes, rows[i] * width + column), block)
            first_size, second_size = first_size - first, second_size - second
            _add(sums, (marks[i] + 1) * stride, zero - first, zero - second)
    _add(sums, int64(0), first_size, second_size)


@inline_kernel
def _place_test_row(table: Table, counts: Counts, test: TestRow, path: int, turn: int, low: int, high: int) -> None:
    for number in range(table.n_blocks):
        column, block = _block_lanes(table, test, path, turn, number, low, high)
        first, second = _picks(load(test.codes, column), block)
        store(counts.picked, number * BLOCK, first)
        store(counts.picked, number * BLOCK + LANES, second)


@inline_kernel
def _fill_terms(table: Table, counts: Counts, size: int, n_places: int, joined: int) -> bool:
    """Work out what the gains share for all labels of the test row. Return whether any candidate splits the node."""
    stride, splits = len(counts.gains), False
    one = doubles(integers(1))
    for at in range(0, stride, LANES):
        picked = load(counts.picked, at) < 0  # without a test row, either side may be the near one
        sizes = load(counts.sums, at)
        near_size = where(picked, sizes, integers(size) - sizes)
        near_size, far_size = near_size + joined, integers(size) - near_size
        near = far = doubles(integers(0))
        for place in range(n_places):
            sums, total = load(counts.sums, (place + 1) * stride + at), integers(counts.totals[place])
            near_sum = where(picked, sums, total - sums)
            near = near + doubles(near_sum) * doubles(near_sum)
            far = far + doubles(total - near_sum) * doubles(total - near_sum)
        valid = (near_size > 0) & (far_size > 0)
        store(counts.terms, at, near)
        store(counts.terms, stride + at, one / doubles(where(valid, near_size, 1)))
        store(counts.terms, 2 * stride + at, where(valid, far * (one / doubles(far_size)), -np.inf))
        balance = doubles(near_size) * doubles(far_size) * (1 / (size + joined))
        store(counts.terms, 3 * stride + at, balance * load(table.bonuses, at))
        splits |= as_bits(valid) != 0
    return splits


@inline_kernel
def weigh(
    table: Table,
    counts: Counts,
    test: TestRow,
    joined: int,
    rows: Ints,
    path: int,
    low: int,
    high: int,
    n_places: int,
    counted: bool,
) -> int:
    """Prepare `best_cut` for the first turn in which a candidate splits the node, and return that turn or LEAF.

    `joined` is 1 if the test row is in the node. With `counted`, the first turn's sums are in place, and no other is
    tried.
    """
    n_columns, turn = table.codes.shape[1] - LANES + 1, int64(0)
    while (turn >> 1) * table.n_blocks * LANES < n_columns:
        if not counted:
            count(table, counts, test, rows, path, turn, low, high, n_places)
        if joined:
            _place_test_row(table, counts, test, path, turn, low, high)
        if _fill_terms(table, counts, len(rows), n_places, joined):
            return turn
        turn += 1
    return LEAF


@inline_kernel
def best_cut(counts: Counts, turn: int, low: int, high: int, n_places: int, place: int, weight: int) -> int:
    """Fill the gains when the test row has this weight, 0 if there is none, at this place. Return the best cut."""
    stride = len(counts.gains)
    best = doubles(integers(0)) - np.inf
    for at in range(0, stride, LANES):
        near_sum = integers(0)
        if place < n_places:
            sums = load(counts.sums, (place + 1) * stride + at)
            near_sum = where(load(counts.picked, at) < 0, sums, integers(counts.totals[place]) - sums)
        near = load(counts.terms, at) + doubles(near_sum + near_sum + weight) * weight
        gains = near * load(counts.terms, stride + at) + load(counts.terms, 2 * stride + at)
        gains = gains + load(counts.terms, 3 * stride + at)
        store(counts.gains, at, gains)
        best = where(gains > best, gains, best)
    top, winner = largest(best), 0
    for at in range(stride - LANES, -1, -LANES):
        best_lanes = as_bits(load(counts.gains, at) == top)
        winner = at + lowest_bit(best_lanes) if best_lanes else winner
    return (high if (turn ^ winner // LANES) & 1 else low) << 32 | turn << _TURN | winner


@inline_kernel
def cuts_by_label(
    table: Table, counts: Counts, turn: int, low: int, high: int, n_places: int, only: int, labels: Ints, cuts: Ints
) -> None:
    """Write the node's cut under each of these labels of the test row, after `weigh`."""
    for_strangers = LEAF  # the classes that the node lacks all lead to one cut
    for i in range(len(labels)):
        label = labels[i]
        place = 0 if table.regression else place_of(counts, n_places, label)
        if turn == LEAF or label == only:
            cuts[label] = LEAF
        elif place == n_places and for_strangers != LEAF:
            cuts[label] = for_strangers
        else:
            cuts[label] = best_cut(counts, turn, low, high, n_places, place, table.weights[label])
            for_strangers = cuts[label] if place == n_places else for_strangers


@inline_kernel
def rule_of(table: Table, test: TestRow, path: int, cut: int) -> tuple[int, int, int, int, int]:
    """Spell a cut out: it picks the rows whose code in a column, times a factor and plus a shift, lies in a range."""
    candidate, pivot = cut & CANDIDATE, cut >> 32
    column, factor, shift = _block(table, path, candidate >> _TURN, candidate % 2**_TURN // BLOCK)
    column += candidate % LANES
    factor = factor if table.categorical[column] else 1
    code = test.codes[column] if pivot == len(table.keys) else table.codes[pivot, column]
    value = int64(int32(code * factor + shift))
    if not candidate & LANES:
        return column, factor, shift, _LEAST, value - 1
    if table.categorical[column]:
        return column, factor, shift, value, value
    return column, factor, shift, value + 1, -_LEAST


@bare_kernel
def picks(rule: tuple[int, int, int, int, int], code: int) -> bool:
    _, factor, shift, least, most = rule
    value = int32(code * factor + shift)
    return (least <= value) & (value <= most)


@inline_kernel
def partition(table: Table, rule: tuple[int, int, int, int, int], rows: Ints, buffer: Ints) -> int:
    """Move the picked rows to the front, keep the order on both sides, and return how many were picked."""
    n_picked = n_others = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        prefetch(table.codes, rows[min(i + _AHEAD, len(rows) - 1)] * table.codes.shape[1] + rule[0])
        picked = np.uint64(picks(rule, table.codes[row, np.uint64(rule[0])]))
        rows[n_picked] = buffer[n_others] = row
        n_picked, n_others = n_picked + picked, n_others + (picked ^ np.uint64(1))
    for other in range(n_others):
        rows[n_picked + other] = buffer[other]
    return int64(n_picked)
