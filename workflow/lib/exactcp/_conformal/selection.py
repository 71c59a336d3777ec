"""Selecting new rows at a false discovery rate q, by dropping the least promising until the rest are good enough.

A row is a *hit* if its target is as wanted, and else a *null*. Of n calibration examples, the nulls go into a *pool*
with the m new rows, where nothing tells the two kinds apart. Rows leave the pool from the least promising up, and an
example that has left may teach the model that orders the rest. With L examples and R new rows still in it, all R are
selected as soon as

    (1 + L)/(n + 1) · m/R ≤ q.

This is adaptive conformal selection (Gui, Jin, Nair and Ren, 2025). With one model throughout, it is Benjamini–Hochberg
on the p-values of Jin and Candès (2023) with their clipped score.

Proof. Let V of the R be nulls, and suppose that we knew all rows and which are hits, but not which of the pool's nulls
are examples. By exchangeability, any L of those are equally likely to be, and this stays so as rows leave, since their
order uses no more than that knowledge. So a null that leaves is an example with the chance L/(L + V), and V/(1 + L)
then has at most its old value in the mean. Its mean at the stop is thus at most that at the start. There it is a sum
over the new rows, and by symmetry among a row and the n examples, each adds at most 1/(n + 1). At the stop,
V/R ≤ q·(n + 1)/m · V/(1 + L), whose mean is then at most q.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from exactcp._arrays import Bools, Floats, Ints, class_members

_SHRINKING = 3  # how many times fewer examples a pool holds, when the model learns again


def selected(
    promise: Callable[[Bools], Floats], pool: Bools, is_new: Bools, groups: Ints, rate: Fraction, relearns: bool
) -> Bools:
    """Return which rows are selected. The arrays cover all calibration examples and new rows, and each group is apart.

    `promise` is given the rows that are still in a pool. It may learn from the other examples, and must score those
    rows by their features alone. Its result has a number for every row.
    """
    pool = pool.copy()
    going_on = class_members(groups, groups.max() + 1)
    while going_on := [rows for rows in going_on if (pool[rows] & is_new[rows]).any()]:
        scores = promise(pool)
        going_on = [rows for rows in going_on if not _drop(pool, rows, scores, is_new, rate, relearns)]
    return pool & is_new


def _drop(pool: Bools, group: Ints, scores: Floats, is_new: Bools, rate: Fraction, relearns: bool) -> bool:
    """Take a group's rows out of the pool until its selection stands or new scores are due, and tell if it stands."""
    n_new, rows = int(is_new[group].sum()), group[pool[group]]
    rows = rows[np.argsort(scores[rows], kind="stable")]
    # Equal scores leave together, so that the order of the rows decides nothing.
    cuts = np.flatnonzero(np.append(True, scores[rows[1:]] != scores[rows[:-1]]))
    new = np.cumsum(is_new[rows][::-1])[::-1][cuts]
    examples = len(rows) - cuts - new
    # In Python's integers, since a rounding error could tip an estimate that equals the rate.
    allowed = rate * (len(group) - n_new + 1) / n_new
    stands = (1 + examples).astype(object) * allowed.denominator <= new.astype(object) * allowed.numerator
    is_due = (_SHRINKING * examples <= examples[0]) & (relearns and examples[0] > _SHRINKING)
    if not len(stops := np.flatnonzero(stands | is_due)) or int(new[stops[0]]) * allowed < 1:
        pool[rows] = False
        return True
    pool[rows[: cuts[stops[0]]]] = False
    return bool(stands[stops[0]])
