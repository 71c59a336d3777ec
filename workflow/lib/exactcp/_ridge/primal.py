"""Linear ridge regression in its primal form, in O(nd²), by QR factors.

An example that nearly fixes a direction by itself has a leverage close to 1, and 1 − h would lose its digits. So the
fit has two stages: the *regular* examples first, and then these *leverage points*. With more features than examples,
all are leverage points.

**The regular examples**, with rows B and targets y. Ridge is least squares on B stacked over √ρ·I, whose QR factor R
has RᵀR = BᵀB + ρI. Call z = xR⁻¹ a *whitened* row, and v = Rw the whitened coefficients. Up to a constant, the
objective is then ‖v − v₀‖² with v₀ = R⁻ᵀBᵀy. A row's prediction is z·v₀, and its leverage is ‖z‖².

**The leverage points**, with whitened rows W and targets t, add ‖t − Wv‖². That is ridge regression again, with the
penalty 1 and few rows, so we take its dual form. With M = (I + WWᵀ)⁻¹,

    their residuals are  M(t − Wv₀),   and   v = v₀ + WᵀM(t − Wv₀).

So M is their block of I − H, and its diagonal gives 1 − h with no subtraction. Factor Wᵀ stacked over I as QT. Then
TᵀT = I + WWᵀ, so M = root·rootᵀ with root = T⁻¹, and the upper part of Q is span = Wᵀ·root. It follows that

- a regular example's leverage falls from ‖z‖² by ‖z·span‖²;
- a test row's influences on the leverage points are g = zWᵀM = z·span·rootᵀ;
- with rest = z − gW, its influence on a regular row b is b·R⁻¹·restᵀ;
- its leverage is ‖rest‖² + ‖g‖², a sum of squares in which nothing cancels.

**The intercept** is a column of ones without a penalty. With no regular examples there is no R to hold it. Influences
then sum to 1, so they are 1/n plus contrasts, and the second stage runs on an orthonormal basis of the contrasts.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky, helmert, qr, solve_triangular

from exactcp._arrays import Floats, Ints
from exactcp._jit.threads import blocks, map_threads
from exactcp._ridge.collinear import Elimination, find_elimination
from exactcp._ridge.rounding import UNIT, cancellation, checked
from exactcp._ridge.smoother import Probe, RidgeFit

_MOST_REGULAR_LEVERAGE = 1 - 1e-4
# Updates may magnify the factor's rounding error by e⁵ before it is computed afresh.
_MOST_LOG_GROWTH = 5.0
# Collinear columns put an error of about u·condition²/√n into a prediction. Past this many u, they are sought.
_MOST_MAGNIFICATION = 1e3


class _RegularFit(NamedTuple):
    """RᵀR = BᵀB + ρI, with B the centred rows and perhaps an unpenalised column of ones."""

    centre: Floats
    intercept: bool
    factor: Floats | float  # R, or a number for that multiple of the identity
    elimination: Elimination | None = None
    condition: float = 1.0  # of R with its columns scaled to length 1
    log_growth: float = 0.0  # of its rounding error, through updates

    def design(self, X: Floats) -> Floats:
        if self.intercept:
            X = np.column_stack([X - self.centre, np.ones(len(X))]) if np.ndim(self.factor) else X - self.centre
        return X if self.elimination is None else self.elimination.of_data(X)

    def design_of_differences(self, steps: Floats) -> Floats:
        if self.intercept and np.ndim(self.factor):
            steps = np.column_stack([steps, np.zeros(len(steps))])
        return steps if self.elimination is None else self.elimination.of_data(steps)

    def whiten(self, rows: Floats, back: bool = False) -> Floats:
        """Return rows·R⁻¹, or rows·R⁻ᵀ."""
        if np.ndim(self.factor) == 0:
            return rows / self.factor
        return solve_triangular(self.factor, rows.T, trans=0 if back else 1, check_finite=False).T


def _squared_lengths(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def _triangle(rows: Floats) -> Floats:
    """Return the R of a QR factorisation. SciPy's, unlike NumPy's, lets other threads run."""
    return qr(rows, mode="raw", check_finite=False)[1]


def _with_factor(regular: _RegularFit, rows: list[Floats]) -> tuple[_RegularFit, Floats]:
    """Return the fit whose R is that of the stacked rows, and R⁻¹."""
    factor = _triangle(np.vstack(rows))
    inverse = solve_triangular(factor, np.eye(len(factor)), check_finite=False)
    condition = float(np.sqrt((_squared_lengths(factor.T) * _squared_lengths(inverse)).max()))
    return regular._replace(factor=factor, condition=condition), inverse


def _fit_regular(X: Floats, members: Ints, rho: float, intercept: bool, n_jobs: int) -> tuple[_RegularFit, Floats]:
    """Return the fit of `X[members]`, and their leverages in it."""
    features = X.shape[1]
    parts = [members[block] for block in blocks(len(members), max(2048, 8 * features))]
    centre = np.bincount(members, minlength=len(X)) @ X / len(members)
    penalty = np.sqrt(rho) * np.eye(features, features + intercept)
    regular = _RegularFit(centre, intercept, penalty)
    factors = map_threads(lambda part: _triangle(regular.design(X[part])), parts, n_jobs)
    regular, inverse = _with_factor(regular, [*factors, penalty])
    if regular.condition**2 > _MOST_MAGNIFICATION * np.sqrt(len(members)):
        data = _triangle(np.vstack(factors))
        if (elimination := find_elimination(data, intercept)) is not None:
            regular = regular._replace(elimination=elimination)
            factors = map_threads(lambda part: _triangle(regular.design(X[part])), parts, n_jobs)
            regular, inverse = _with_factor(regular, [*factors, elimination.of_penalty(penalty)])
    # A solve would hold the GIL. With R⁻¹ solved column by column, the product has the same bound on its error.
    leverages = map_threads(lambda part: _squared_lengths(regular.design(X[part]) @ inverse), parts, n_jobs)
    return regular, np.concatenate(leverages)


class PrimalRidge:
    def __init__(self, X: Floats, regular: _RegularFit, leverage_points: Ints, first_leverage: Floats) -> None:
        """`first_leverage` holds each regular example's leverage after the first stage, and 0 for the others."""
        self.X, self.regular, self.leverage_points, self.first_leverage = X, regular, leverage_points, first_leverage
        self.slot = np.full(len(X), -1)
        self.slot[leverage_points] = np.arange(len(leverage_points))
        design = regular.design(X)
        self.whitened = regular.whiten(design[leverage_points])
        self.basis = design.copy() if len(leverage_points) and design is X else design
        if len(leverage_points):
            self.basis[leverage_points] = 0
        self.mean_influence = 1 / len(X) if regular.intercept and len(leverage_points) == len(X) else 0.0
        contrasts = helmert(len(X)) if self.mean_influence else np.eye(len(leverage_points))
        stacked = np.vstack([(contrasts @ self.whitened).T, np.eye(len(contrasts))])
        # Householder's method keeps the digits of small rows if the large come first.
        order = np.argsort(-_squared_lengths(stacked), kind="stable")
        q, r = qr(stacked[order], mode="economic", overwrite_a=True)
        self.span = q[np.argsort(order)[: design.shape[1]]]
        self.root = solve_triangular(r, contrasts, trans=1).T if len(contrasts) else contrasts.T
        self.plain_span = regular.whiten(self.span.T, back=True)  # (R⁻¹·span)ᵀ, for rows that are not whitened
        self.leverage = np.maximum(first_leverage - _squared_lengths(self.basis @ self.plain_span.T), 0)
        self.one_minus_h = 1 - self.leverage
        self.one_minus_h[leverage_points] = _squared_lengths(self.root)
        self.leverage[leverage_points] = 1 - self.one_minus_h[leverage_points]

    @classmethod
    def of_rows(cls, X: Floats, rho: float, intercept: bool, n_jobs: int) -> Self:
        members, first_leverage = np.arange(0 if is_wide(X) else len(X)), np.zeros(len(X))
        while len(members):
            regular, leverages = _fit_regular(X, members, rho, intercept, n_jobs)
            is_regular = leverages < _MOST_REGULAR_LEVERAGE
            if is_regular.all():
                first_leverage[members] = leverages
                break
            members = members[is_regular]
        else:
            regular = _RegularFit(X.mean(axis=0), intercept, np.sqrt(rho))
        return cls(X, regular, np.delete(np.arange(len(X)), members), first_leverage)

    def fit(self, Y: Floats) -> "PrimalFit":
        return PrimalFit(self, Y)

    def updated(self, X: Floats, kept: Ints) -> Self | None:
        """Update R and the leverages in O(nd) a row, unless that would cost precision.

        With Z the whitened rows that come (+) or go (−), the new RᵀR is Rᵀ(I ± ZᵀZ)R.
        """
        sign = 1 if len(X) > len(kept) else -1
        rows = X[len(kept) :] if sign == 1 else self.X[np.delete(np.arange(len(self.X)), kept)]
        leverage_points = np.flatnonzero(self.slot[kept] >= 0)
        if not len(leverage_points) == len(self.leverage_points) < len(kept) or len(rows) > X.shape[1]:
            return None
        whitened = self.regular.whiten(self.regular.design(rows))
        size = sign * _squared_lengths(whitened).sum()
        log_growth = self.regular.log_growth + 1 / len(X) + (abs(np.log1p(size)) if size > -1 else np.inf)
        if not log_growth < _MOST_LOG_GROWTH:
            return None
        step = cholesky(np.eye(whitened.shape[1]) + sign * whitened.T @ whitened)
        regular = self.regular._replace(factor=step @ self.regular.factor, log_growth=log_growth)
        # Woodbury's identity, for the leverages of the rows that stay.
        inner = cholesky(np.eye(len(rows)) + sign * whitened @ whitened.T)
        directions = solve_triangular(inner, self.regular.whiten(whitened, back=True), trans=1)
        stayed = (self.first_leverage - sign * _squared_lengths(self.basis @ directions.T))[kept]
        leverage = np.concatenate([stayed, _squared_lengths(regular.whiten(regular.design(X[len(kept) :])))])
        return type(self)(X, regular, leverage_points, leverage) if leverage.max() < _MOST_REGULAR_LEVERAGE else None


def is_wide(X: Floats) -> bool:
    """Whether there are so few rows that a fit could pass through them all."""
    return len(X) <= X.shape[1] + 1


class PrimalFit(RidgeFit):
    smoother: PrimalRidge

    def __init__(self, smoother: PrimalRidge, Y: Floats) -> None:
        self.smoother, self.Y = smoother, Y
        self.moments, self.dense_targets = (Y.T @ smoother.basis).T, Y[smoother.leverage_points]
        self.width = max(len(self.moments), len(self.dense_targets))
        rounding = UNIT * smoother.regular.condition
        if len(self.dense_targets) == len(Y):
            # Rows that depend on each other cancel as those of a kernel matrix do. But we factor W and not WWᵀ, so of
            # a row only the part outside the others' span counts, whose length is about 1/√(1 − h).
            sizes = np.sqrt(_squared_lengths(smoother.whitened))
            outside = np.minimum(sizes, np.maximum(smoother.one_minus_h, 1e-300) ** -0.5)
            rounding += cancellation(outside, sizes, smoother.root @ self._first_stage()[1], Y)
        self.rounding = checked(rounding)

    def _first_stage(self) -> tuple[Floats, Floats]:
        """Return v₀ᵀ, and rootᵀ(t − Wv₀)."""
        smoother = self.smoother
        first = smoother.regular.whiten(self.moments.T)
        return first, smoother.root.T @ self.dense_targets - smoother.span.T @ first.T

    def from_others(self) -> Floats:
        smoother, points = self.smoother, self.smoother.leverage_points
        first, misfit = self._first_stage()
        coefficients = smoother.regular.whiten(first, back=True).T + smoother.plain_span.T @ misfit
        result = smoother.basis @ coefficients - smoother.leverage[:, None] * self.Y
        result[points] = smoother.one_minus_h[points, None] * self.dense_targets - smoother.root @ misfit
        return result

    def probe(self, X: Floats) -> Probe:
        smoother, regular = self.smoother, self.smoother.regular
        dense, rest = self._split(regular.whiten(regular.design(X)))
        dense += smoother.mean_influence
        if dense.size:
            self._refine_near_leverage_points(X, dense, rest)
        direction = np.ascontiguousarray(regular.whiten(rest, back=True))
        predictions = direction @ self.moments + dense @ self.dense_targets
        return Probe(predictions, _squared_lengths(rest) + _squared_lengths(dense), direction, dense)

    def _split(self, whitened: Floats) -> tuple[Floats, Floats]:
        """Return g and rest, which are both linear in z."""
        influences = whitened @ self.smoother.span @ self.smoother.root.T
        return influences, whitened - influences @ self.smoother.whitened

    def _refine_near_leverage_points(self, X: Floats, dense: Floats, rest: Floats) -> None:
        """Redo the rows that nearly repeat a leverage point j, from their difference to it.

        Their influences on the other points are as small as those points' 1 − h, and have just cancelled to noise. The
        point itself has g = e_j − M_j and rest = (MW)_j, in which nothing cancels.
        """
        smoother, nearest = self.smoother, dense.argmax(axis=1)
        rows = np.flatnonzero(np.abs(dense[np.arange(len(X)), nearest] - 1) < 1e-2)
        if len(rows):
            slots, regular = nearest[rows], smoother.regular
            differences = regular.design_of_differences(X[rows] - smoother.X[smoother.leverage_points[slots]])
            dense[rows], rest[rows] = self._split(regular.whiten(differences))
            dense[rows] -= smoother.root[slots] @ smoother.root.T
            dense[rows, slots] += 1
            rest[rows] += smoother.root[slots] @ smoother.span.T
