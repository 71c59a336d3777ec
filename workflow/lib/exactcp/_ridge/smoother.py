"""Ridge regression as a linear smoother: what its linear and kernel forms both provide.

Fitted values are Hy. Example i has leverage h_i = H_ii and *spare* m_i = 1 − h_i. A test row's prediction
is Σ g_i·y_i with *gains* g, and its leverage is h. Once it joins the examples with residual r, example i's
residual e_i becomes e_i − g_i·r/(1 + h), and its spare m_i + g_i²/(1 + h). Their ratio is i's left-out residual.
"""

from typing import NamedTuple, Protocol, Self

from exactcp._arrays import Floats, Ints


class Probe(NamedTuple):
    """Test rows as the examples see them. The gain of example i is `dense[:, slot[i]]`, or `basis[i] · direction`."""

    leverage: Floats
    direction: Floats
    dense: Floats


class Smoother(Protocol):
    basis: Floats  # zero for the examples that have a slot
    slot: Ints  # -1 for the others
    leverage: Floats
    spare: Floats

    def probe(self, X: Floats) -> Probe: ...

    def from_others(self, Y: Floats) -> Floats:
        """Return Hy − h_i·y_i for each column of targets: the left-out prediction times the spare."""

    def updated(self, X: Floats, kept: Ints, n_jobs: int) -> Self:
        """Return the smoother of X, which starts with this one's rows `kept`."""


def gains(smoother: Smoother, probe: Probe) -> Floats:
    """Return every example's gain for every test row."""
    result = probe.direction @ smoother.basis.T
    result[:, smoother.slot >= 0] = probe.dense
    return result
