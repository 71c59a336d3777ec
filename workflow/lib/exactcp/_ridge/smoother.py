"""Ridge regression as a linear smoother: what its primal and dual forms both provide.

Fitted values are Hy, and example i has the leverage h_i = H_ii. With its residual e_i, its left-out residual is
e_i / (1 − h_i). A test row's prediction is Σ g_i·y_i, where g_i is the *influence* of example i, and its leverage is h.

Let the row join the examples with the residual r. That adds xxᵀ to A = XᵀX + ρI, and by Sherman and Morrison's formula
takes A⁻¹xxᵀA⁻¹ / (1 + h) from A⁻¹. Since g_i = x_iᵀA⁻¹x and h = xᵀA⁻¹x,

    e_i  becomes  e_i − g_i·r / (1 + h),   and   1 − h_i  becomes  1 − h_i + g_i² / (1 + h).

Their ratio is example i's left-out residual in the bag with the test row, at O(1) an example.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Protocol, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.threads import blocks, map_threads
from exactcp._ridge.rounding import NEGLIGIBLE

_BLOCK_ENTRIES = 2**20


class Probe(NamedTuple):
    """Test rows as the examples see them. Each g_i is `dense[:, slot[i]]`, or `basis[i] · direction`."""

    predictions: Floats
    leverage: Floats
    direction: Floats
    dense: Floats

    def take(self, rows: Ints) -> "Probe":
        return Probe(*(part[rows] for part in self))


class Join(NamedTuple):
    """One test row's predictions, and for each example g_i, g_i / (1 + h), and 1 − h_i once the row has joined."""

    predictions: Floats
    influence: Floats
    pull: Floats
    one_minus_h: Floats


class Smoother(Protocol):
    """All that follows from the rows alone."""

    basis: Floats  # zero for the examples that have a slot
    slot: Ints  # -1 for the others
    leverage: Floats
    one_minus_h: Floats  # kept beside the leverage, because a subtraction from 1 would lose its digits

    def fit(self, Y: Floats) -> "RidgeFit":
        """Return the fit of each column of targets."""

    def updated(self, X: Floats, kept: Ints) -> Self | None:
        """Return the smoother of X, which starts with this one's rows `kept`, or None where a fresh one is better."""


class RidgeFit(ABC):
    """A smoother with its targets, one column for each function to fit."""

    smoother: Smoother
    width: int  # the numbers that a probe holds for one row
    rounding: float  # the estimated error of a left-out prediction, as a share of a typical target

    @abstractmethod
    def probe(self, X: Floats) -> Probe: ...

    @abstractmethod
    def from_others(self) -> Floats:
        """Return Hy − h_i·y_i: each example's left-out prediction times 1 − h_i."""

    def _predictions(self, X: Floats) -> Floats:
        return self.probe(X).predictions

    def blocks(self, n_rows: int, n_jobs: int, entries_in_row: int = 0) -> list[slice]:
        return blocks(n_rows, max(_BLOCK_ENTRIES // max(self.width, entries_in_row), 8), n_jobs)

    def predict(self, X: Floats, n_jobs: int, repeatable: bool = True) -> Floats:
        """Return the predictions. If `repeatable`, equal rows get predictions that tie, in whichever call they come."""
        # BLAS rounds a row by its place in a block. Where that could part equal rows, each is a block of its own.
        parts = blocks(len(X), 1) if repeatable and self.rounding > NEGLIGIBLE else self.blocks(len(X), n_jobs)
        return np.vstack(map_threads(lambda rows: self._predictions(X[rows]), parts, n_jobs))

    def joins(self, X: Floats) -> Iterator[Join]:
        """Yield what each row does to the examples."""
        smoother, slotted = self.smoother, np.flatnonzero(self.smoother.slot >= 0)
        for rows in self.blocks(len(X), 1, len(smoother.slot)):
            probe = self.probe(X[rows])
            influences = probe.dense.take(smoother.slot[slotted], axis=1)
            if len(slotted) < len(smoother.slot):
                influences, of_slotted = probe.direction @ smoother.basis.T, influences
                influences[:, slotted] = of_slotted
            for predictions, leverage, influence in zip(probe.predictions, probe.leverage, influences, strict=True):
                pull = influence / (1 + leverage)
                yield Join(predictions, influence, pull, smoother.one_minus_h + influence * pull)
