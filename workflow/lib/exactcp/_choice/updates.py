"""Candidates that learn and forget a few examples without a new decomposition, in the terms of `family`.

Each *change* adds ±vvᵀ to C. To learn a row with the influences g and the leverage h, v = (g, −1)/d with d² = 1 + h.
To forget example i, the sign is negative and v = C_i/d with d² = C_ii. A test row then has one more number t: its cross
leverage with the learnt row over d, or its g_i/d. Its g loses t·v, and its h and cross leverages lose ±t·t′.

So each t is linear in those before it, and in one number b of the first fit: a cross leverage, or an influence. We keep
the triangular M with t = M·b. This is Cholesky's method on the changes alone, so errors do not feed on each other.
"""

from copy import copy
from typing import Self

import numpy as np

from exactcp._arrays import Floats
from exactcp._choice.family import FittedFamily, Points

_EXAMPLES_FOR_A_CHANGE = 8  # about where a new decomposition pays


class Candidates:
    """The candidates of all families, after any changes. Each example has a *slot*, and each change brings one more."""

    def __init__(self, families: list[FittedFamily]) -> None:
        self.families = families
        self._residuals = np.concatenate([family.residuals for family in families])
        self._diagonal = np.concatenate([family.diagonal for family in families])
        self.n = self._diagonal.shape[1]
        self.slots, self.room = np.arange(self.n), self.n // _EXAMPLES_FOR_A_CHANGE
        self.signs, self.forgotten = np.empty(0), np.empty(0, np.intp)
        self.learnt: Points | None = None
        # For each candidate and change, its row of M and then v. Successors share it, and `owners` says who may write.
        self.table, self.owners = np.empty((len(self._diagonal), 0, self.n + 2 * self.room)), dict[int, object]()
        # A stream learns the row that it has just asked about, so the first fit's answer for it is kept.
        self.last: list[tuple[Points, Floats, Floats] | None] = [None]

    @property
    def residuals(self) -> Floats:
        return self._residuals.take(self.slots, axis=1)

    @property
    def diagonal(self) -> Floats:
        return self._diagonal.take(self.slots, axis=1)

    def predictions(self, rows: Points, Y: Floats) -> Floats:
        if len(self.signs):
            return self.joined(rows, Y)[0]
        return np.hstack([family.predictions(rows) for family in self.families])

    def joined(self, rows: Points, Y: Floats) -> tuple[Floats, Floats, Floats]:
        _, influences, leverages, _ = self._joined(rows)
        influences = influences.take(self.slots, axis=2) if len(self.signs) else influences
        return Y.mean(axis=0) + influences @ (Y - Y.mean(axis=0)), influences, leverages

    def _first(self, rows: Points) -> tuple[Points, Floats, Floats]:
        last = self.last[0]
        if last and last[0].equal(rows):
            return last
        influences, leverages = map(np.hstack, zip(*(family.joined(rows) for family in self.families), strict=True))
        self.last[0] = (rows, influences, leverages) if len(leverages) == 1 else None
        return rows, influences, leverages

    def _joined(self, rows: Points) -> tuple[Points, Floats, Floats, Floats]:
        """Return the rows with their projections, g by slot, h, and t as (candidates, rows, changes)."""
        (rows, first, leverages), k = self._first(rows), len(self.signs)
        b = np.zeros((*leverages.shape, k))
        if not k:
            return rows, first, leverages, b.swapaxes(0, 1)
        if self.learnt is not None:
            b[..., self.signs > 0] = np.hstack([family.cross_leverages(rows, self.learnt) for family in self.families])
        b[..., self.signs < 0] = first.take(self.forgotten, axis=2, mode="clip") * (self.forgotten < self.n)
        t = b.swapaxes(0, 1) @ self.table[:, :k, :k].swapaxes(1, 2)
        influences = (-t @ self._vectors).swapaxes(0, 1)
        influences[..., : self.n] += first
        return rows, influences, leverages - (t**2 @ self.signs).T, t

    @property
    def _vectors(self) -> Floats:
        return self.table[:, : len(self.signs), self.room : self.room + self.n + len(self.signs)]

    def without(self, example: int) -> Self:
        slot, vectors = self.slots[example], self._vectors
        column, earlier = np.zeros(self._diagonal.shape), vectors[..., slot]
        if slot < self.n:
            column[:, : self.n] = np.vstack([family.column(slot) for family in self.families])
        column += ((earlier * self.signs)[:, None] @ vectors)[:, 0]
        d = np.sqrt(column[:, [slot]])
        changed = self._changed(-1, np.pad(column, ((0, 0), (0, 1))) / d, earlier, d, self._residuals[:, slot] / d)
        changed.slots, changed.forgotten = np.delete(self.slots, example), np.append(self.forgotten, slot)
        return changed

    def with_row(self, row: Points, Y: Floats) -> Self:
        """Y has the targets of the examples, and last those of the row."""
        row, (influences,), leverages, t = self._joined(row)
        d = np.sqrt(1 + leverages.T)
        v = np.column_stack([influences, -np.ones(len(d))]) / d
        changed = self._changed(1, v, t[:, 0] * self.signs, d, v[:, self.slots] @ (Y[:-1] - Y[-1]))
        changed.slots = np.append(self.slots, self.n + len(self.signs))
        changed.learnt = row if self.learnt is None else self.learnt.followed_by(row)
        return changed

    def _changed(self, sign: int, v: Floats, earlier: Floats, d: Floats, along: Floats) -> Self:
        """The new t is (b − earlier·t)/d, and `along` is vᵀY."""
        changed, k, mark = copy(self), len(self.signs), object()
        if not k or self.owners.setdefault(k, mark) is not mark:
            changed.table, changed.owners = np.zeros((len(v), self.room, self.n + 2 * self.room)), {}
            changed.table[:, :k] = self.table[:, :k]
        row = changed.table[:, k]
        row[:, :k], row[:, [k]] = -(earlier[:, None] @ self.table[:, :k, :k])[:, 0] / d, 1 / d
        row[:, self.room : self.room + v.shape[1]] = v
        changed.signs, changed._diagonal = np.append(self.signs, sign), sign * v**2
        changed._residuals = v[:, :, None] * (sign * along)[:, None]
        changed._diagonal[:, :-1] += self._diagonal
        changed._residuals[:, :-1] += self._residuals
        return changed
