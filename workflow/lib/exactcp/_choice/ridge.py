"""Linear and kernel ridge regression with an unpenalised intercept, at several penalties.

With the centred kernel matrix UTUᵀ for orthonormal columns U, and z = Uᵀk for the test row's centred kernel values k, a
penalty ρ has, with S = (T + ρ)⁻¹,

    H = 11ᵀ/n + U·(I − ρS)·Uᵀ,    g = 1/n + U·S·z,    h = 1/n + (k(x, x) − zᵀ·S·z) / ρ.

So one decomposition serves every penalty. T need only be tridiagonal, which takes a third less time than eigenvectors.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import svd
from scipy.spatial.distance import cdist

from exactcp._arrays import Floats
from exactcp._choice.family import Points
from exactcp._choice.sights import Sight
from exactcp._choice.tridiagonal import Tridiagonal, tridiagonal_form

# From test rows to z, then k(x, x), and last the mean of their kernel values less half that of the examples'.
Projection = Callable[[Points], Floats]


class Linear(NamedTuple):
    penalties: tuple[float, ...]
    sight: Sight

    def names(self) -> list[str]:
        return [f"linear ridge{self.sight.description}, rho={rho:g}" for rho in self.penalties]

    def fit(self, examples: Points, Y: Floats) -> "_Decomposed":
        scale = np.sqrt(self.sight.n_columns)
        basis, lengths, axes = svd(self.sight.of(examples.values) / scale, full_matrices=False, lapack_driver="gesdd")
        middle = Tridiagonal(lengths**2, np.zeros(len(lengths)), self.penalties)
        return _Decomposed(self, middle, basis, partial(self._project, axes.T * (lengths / scale)), Y)

    def between(self, rows: Points, others: Points) -> Floats:
        return self.sight.of(rows.values) @ self.sight.of(others.values).T / self.sight.n_columns

    def _project(self, axes: Floats, rows: Points) -> Floats:
        values = self.sight.of(rows.values)
        own = ((values**2).sum(axis=1) + rows.unseen) / self.sight.n_columns
        return np.column_stack([values @ axes, own, np.zeros(len(own))])

    def residual_makers(self, points: Points) -> Iterator[Floats]:
        values = self.sight.of(points.values)
        return map(partial(_residual_maker, values @ values.T / self.sight.n_columns), self.penalties)


class Kernel(NamedTuple):
    """The kernel exp(−gamma · distance). If its sight has words, it also falls with each that only one row has."""

    name: str
    metric: str
    gamma: float
    penalties: tuple[float, ...]
    sight: Sight

    def names(self) -> list[str]:
        model = f"{self.name} ridge{self.sight.description}"
        return [f"{model}, gamma={self.gamma:g}, rho={rho:g}" for rho in self.penalties]

    def fit(self, examples: Points, Y: Floats) -> "_Decomposed":
        gram = self._gram(examples, examples)
        means = gram.mean(axis=0)
        gram -= means - means.mean()
        gram -= means[:, None]
        basis, diagonal, beside = tridiagonal_form(gram)
        middle = Tridiagonal(diagonal, beside, self.penalties)
        return _Decomposed(self, middle, basis, partial(self._project, examples.afresh(), means, basis), Y)

    def _gram(self, rows: Points, examples: Points) -> Floats:
        exponents = -self.gamma / self.sight.n_columns * rows.distances(examples, self.metric, self.sight)
        return self._with_words(np.exp(exponents, out=exponents), rows, examples)

    def _with_words(self, gram: Floats, rows: Points, examples: Points) -> Floats:
        reach = self.sight.word_reach
        return gram * np.exp(-rows.unshared_words(examples) / reach) if reach else gram

    def between(self, rows: Points, others: Points) -> Floats:
        return self._gram(rows.afresh(), others)

    def _project(self, examples: Points, means: Floats, basis: Floats, rows: Points) -> Floats:
        own = (gram := self._gram(rows, examples)).mean(axis=1) - means.mean() / 2
        return np.column_stack([(gram - (means - means.mean() / 2) - own[:, None]) @ basis, 1 - 2 * own, own])

    def residual_makers(self, points: Points) -> Iterator[Floats]:
        values = self.sight.of(points.values)
        gram = np.exp(-self.gamma * cdist(values, values, self.metric) / self.sight.n_columns)
        return map(partial(_residual_maker, self._with_words(gram, points, points)), self.penalties)


def _residual_maker(gram: Floats, rho: float) -> Floats:
    """Return C. The border of ones stands for the intercept."""
    n = len(gram)
    return np.linalg.inv(np.block([[gram / rho + np.eye(n), np.ones((n, 1))], [np.ones(n), 0]]))[:n, :n]


class _Decomposed:
    def __init__(
        self, family: Linear | Kernel, middle: Tridiagonal, basis: Floats, project: Projection, Y: Floats
    ) -> None:
        self.family, self.middle, self.basis, self.project = family, middle, basis, project
        self.penalties, self.mean = np.array(family.penalties)[:, None], Y.mean(axis=0)
        moments = (Y - self.mean).T @ basis
        self.coefficients = middle.solved(moments)  # as (columns of targets, candidates, columns of U)
        fitted = self._spread(moments[:, None] - self.penalties * self.coefficients)
        self.residuals = np.ascontiguousarray(Y - self.mean - fitted.transpose(1, 2, 0))
        leverages = np.einsum("ij,ij->i", basis, basis) - self.penalties * middle.squares(basis)
        self.diagonal = np.maximum(1 - 1 / len(Y) - leverages, 0)

    def _spread(self, vectors: Floats) -> Floats:
        """Multiply by U along the last axis, in one product."""
        return (vectors.reshape(-1, self.basis.shape[1]) @ self.basis.T).reshape(*vectors.shape[:-1], len(self.basis))

    def _projected(self, rows: Points) -> tuple[Floats, Floats, Floats]:
        if self.family not in rows.projections:
            rows.projections[self.family] = self.project(rows)
        found = rows.projections[self.family]
        return found[:, :-2], found[:, -2], found[:, -1]

    def predictions(self, rows: Points) -> Floats:
        return self.mean + np.tensordot(self._projected(rows)[0], self.coefficients.T, 1)

    def joined(self, rows: Points) -> tuple[Floats, Floats]:
        (z, own, _), n = self._projected(rows), len(self.basis)
        solved = self.middle.solved(z)
        leverages = 1 / n + np.maximum(own[:, None] - np.vecdot(solved, z[:, None]), 0) / self.penalties.T
        return self._spread(solved) + 1 / n, leverages

    def cross_leverages(self, rows: Points, others: Points) -> Floats:
        (z, _, means), (their_z, _, their_means) = self._projected(rows), self._projected(others)
        centred = self.family.between(rows, others) - means[:, None] - their_means
        return 1 / len(self.basis) + (centred[:, None] - self.middle.solved(z) @ their_z.T) / self.penalties

    def column(self, example: int) -> Floats:
        own = self.basis[example]
        column = self._spread(self.penalties * self.middle.solved(own[None])[0] - own) - 1 / len(self.basis)
        column[:, example] += 1
        return column
