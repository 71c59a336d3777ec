"""The compiled trees against a recursion on the raw values, and updated trees against fresh ones."""

import numpy as np
import pytest

from exactcp._conformal.bag import Bag
from exactcp._forest import forest as forest_module
from exactcp._forest.bins import HEIGHTS
from exactcp._forest.cuts import LEAF, SMALLEST_SPLIT
from exactcp._forest.forest import CodedBag, Forest
from exactcp._forest.hashing import below, mix, priority
from exactcp._forest.trees import NOT_KEPT, SETTLED
from exactcp._forest.votes import tree_at


def table(seed, n, d):
    """Return numbers of all scales with ties, gaps and constant columns, and categories in every third column."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)).round(1) * 10.0 ** rng.integers(-60, 60, d) + 0.0
    categorical = np.arange(d) % 3 == 2
    X[:, categorical] = rng.integers(0, 6, (n, categorical.sum())) * 2.0**40
    X[rng.random((n, d)) < 0.1] = np.nan
    if d > 50:
        X[:, 1:-2] = 1.0  # so that most turns split nothing
    return Bag(X, np.minimum(rng.integers(0, 3, n) + (X[:, 0] > 0), 3), categorical=categorical, seed=seed)


def candidates(bag, forest, rows, path, turn):
    """Yield, as functions of any rows, which of them each candidate of a turn picks."""
    columns, ranks = forest.examples.coder.columns, [priority(key, path) for key in forest.table.keys[rows]]
    pivots = rows[[np.argmin(ranks), np.argmax(ranks)]][:: -1 if turn % 2 else 1]
    for number in range(forest.table.n_blocks):
        block = turn // 2 * forest.table.n_blocks + number
        bits = mix(path, 2 + block)
        for second in (0, 1):
            for lane in range(8):
                column = columns[(below(path, len(columns)) + 8 * block + lane) % len(columns)]
                values = np.nan_to_num(bag.X[:, column], nan=np.inf if bits & 1 else -np.inf)
                if bag.categorical[column]:
                    codes = [-(2**31) if np.isinf(value) else mix(int(value), 0) >> 32 for value in values]
                    values = (np.array(codes) * (bits | 1) - (bits & 1)).astype(np.int32)
                test = np.less if not second else np.equal if bag.categorical[column] else np.greater
                yield test(values, values[pivots[second]])


def plain_leaves(bag, forest, vectors, rows, outside, path):
    if len(rows) >= SMALLEST_SPLIT and len(set(bag.y[rows])) > 1:
        for turn in range(2 * -(-bag.X.shape[1] // (8 * forest.table.n_blocks))):
            best, winner = -np.inf, None
            for picked, bonus in zip(candidates(bag, forest, rows, path, turn), forest.table.bonuses, strict=True):
                one, other = rows[picked[rows]], rows[~picked[rows]]
                if len(one) and len(other):
                    gain = sum((vectors[side].sum(axis=0) ** 2).sum() * (1 / len(side)) for side in (one, other))
                    gain += len(one) * len(other) * (1 / len(rows)) * bonus
                    best, winner = (gain, picked) if gain > best else (best, winner)
            if winner is not None:
                for side, chosen in enumerate((winner, ~winner)):
                    parts = rows[chosen[rows]], outside[chosen[outside]]
                    yield from plain_leaves(bag, forest, vectors, *parts, mix(path, side))
                return
    yield sorted(rows), sorted(outside)


def leaves(tree):
    return sorted(
        (sorted(tree.rows[node["start"] : node["stop"]]), sorted(tree.rows[node["out_start"] : node["out_stop"]]))
        for node in tree.nodes[tree.nodes["cut"] == LEAF]
    )


@pytest.mark.parametrize("n_classes", [4, 0])
@pytest.mark.parametrize(("seed", "d"), [(1, 1), (3, 7), (5, 20), (2, 90)])
def test_a_tree_is_the_plain_recursion(n_classes, seed, d):
    bag = table(seed, 70, d)
    forest = Forest(CodedBag(bag, 3, 1), bag.y, n_classes, 1)
    vectors = np.eye(4)[bag.y] if n_classes else HEIGHTS[bag.y, None].astype(float)
    lacks, root = forest.examples.rows.lacks[:, 0], mix(forest.examples.seed, 0)
    expected = sorted(plain_leaves(bag, forest, vectors, np.flatnonzero(~lacks), np.flatnonzero(lacks), root))
    assert len(expected) > 3
    assert leaves(tree_at(forest.trees, 0)) == expected


@pytest.mark.parametrize("n_trees", [1, 2, 3, 100])
def test_every_example_is_out_of_as_many_trees_and_in_some(n_trees):
    examples = CodedBag(table(1, 500, 5), n_trees, 1)
    assert 0 < examples.n_out_of_bag < examples.n_trees
    assert (examples.rows.lacks.sum(axis=1) == examples.n_out_of_bag).all()
    assert examples.rows.lacks.mean(axis=0) == pytest.approx(examples.n_out_of_bag / examples.n_trees, abs=0.1)


def first(bag, n):
    return bag._replace(X=bag.X[:n], y=bag.y[:n])


@pytest.mark.parametrize("n_classes", [4, 0])
@pytest.mark.parametrize("change", [1, 40, -1, -40])
def test_an_updated_forest_is_a_fresh_one_and_leaves_the_old_one_alone(n_classes, change):
    bag = table(1, 400 + max(change, 0), 12)
    kept = np.sort(np.random.default_rng(0).permutation(400)[: 400 + min(change, 0)])
    new = bag if change > 0 else bag._replace(X=bag.X[kept], y=bag.y[kept])
    old = Forest(CodedBag(first(bag, 400), 6, 1), bag.y[:400], n_classes, 1)
    before = [part.copy() for part in old.trees]
    updated = Forest(CodedBag(new, 6, 1), new.y, n_classes, 2, old, kept)
    fresh = Forest(CodedBag(new, 6, 1), new.y, n_classes, 1)
    assert (updated.trees.nodes["before"] >= 0).mean() > (0.5 if abs(change) == 1 else 0)
    for field in set(fresh.trees.nodes.dtype.names) - {"before"}:
        np.testing.assert_array_equal(updated.trees.nodes[field], fresh.trees.nodes[field], field)
    np.testing.assert_array_equal(updated.trees.rows, fresh.trees.rows)
    np.testing.assert_array_equal(updated.trees.counts, fresh.trees.counts)
    assert all(np.array_equal(part, copy) for part, copy in zip(old.trees, before, strict=True))


def test_kept_counts_stay_within_their_budget(monkeypatch):
    bag = table(1, 2000, 12)
    monkeypatch.setattr(forest_module, "COUNT_BYTES", 100_000)
    trees = Forest(CodedBag(bag, 5, 1), bag.y, 4, 1).trees
    assert 0 < trees.counts.nbytes <= 200_000
    assert {NOT_KEPT, SETTLED} < set(trees.nodes["counts"][trees.nodes["cut"] != LEAF])
