"""A test martingale: wealth won by betting against p-values that should be independent and uniform.

A bet is a density f on [0, 1], and multiplies the stake by f(p). Under uniform p-values that is fair, so wealth that
starts at 1 ever reaches 1/α with probability at most α (Ville's inequality).

One gambler who bet from the start would be ruined by a long calm stretch. So the wealth is shared out in advance, a
share π_k for each row k, which lies idle until that row and is then staked on every later one:

    M_n = Σ_{k ≥ n} π_k  +  mean over the bets f of  Σ_{k < n} π_k · f(p_k) ⋯ f(p_{n−1}).

The idle part is 1 / log(e + n/100), which falls so slowly that a change at row k costs only about log k more evidence.
Everything is held in logarithms.
"""

from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats

_HORIZON = 100
# κ·p^(κ−1) wins on a few very small p-values. λ·e^(−λp) / (1 − e^(−λ)) wins on a lean to either side.
_POWERS = np.array([0.1, 0.25, 0.45, 0.7, 0.85])
_TILTS = np.array([-8, -4, -2, -1, -0.4, 0.4, 1, 2, 4, 8])
_LOG_TILT_SCALES = np.log(_TILTS / -np.expm1(-_TILTS))


def log_bets(p: Floats | float) -> Floats:
    """Return log f(p) for every bet, along a last axis."""
    p = np.asarray(p)[..., None]
    return np.concatenate([np.log(_POWERS) + (_POWERS - 1) * np.log(p), _LOG_TILT_SCALES - _TILTS * p], axis=-1)


def _idle(n: int) -> float:
    return float(1 / np.log(np.e + n / _HORIZON))


class Wealth(NamedTuple):
    """The wealth after `n` p-values. Given an array of them at each step, it follows as many streams."""

    n: int = 0
    log_stakes: Floats = np.full(len(_POWERS) + len(_TILTS), -np.inf)

    def after(self, p: Floats | float) -> Self:
        log_share = np.log(_idle(self.n) - _idle(self.n + 1))
        return type(self)(self.n + 1, np.logaddexp(self.log_stakes, log_share) + log_bets(p))

    @property
    def log_total(self) -> Floats:
        staked = np.logaddexp.reduce(self.log_stakes, axis=-1) - np.log(self.log_stakes.shape[-1])
        return np.logaddexp(staked, np.log(_idle(self.n)))
