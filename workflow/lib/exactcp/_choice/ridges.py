"""All ridge candidates on a raw table, and their left-out residuals once a test row has joined.

Each has an unpenalised intercept. Let C = I − H be the matrix that turns targets into residuals e = Cy, so that example
i's left-out residual is e_i / C_ii. A test row has the prediction ŷ = Σ g_i·y_i and the leverage h. Once it has joined
with the target t, e_i falls by pull_i·(t − ŷ) and C_ii rises by pull_i·g_i, where pull_i = g_i / (1 + h).

With the centred kernel matrix UΛUᵀ, and z = Uᵀk for the test row's centred kernel values k, a penalty ρ has

    H = 11ᵀ/n + U·Λ/(Λ + ρ)·Uᵀ,    g = 1/n + U·z/(Λ + ρ),    h = 1/n + (k(x, x) − Σ z²/(Λ + ρ)) / ρ.

So one decomposition serves every penalty.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, svd
from scipy.spatial.distance import cdist

from exactcp._arrays import Floats, Ints
from exactcp._choice.candidates import Family, families_for
from exactcp._conformal.bag import Bag
from exactcp._frames.encoding import TableEncoding, Variant
from exactcp._jit.threads import blocks, map_threads
from exactcp._recent import Recent

_METRICS = {"rbf": "sqeuclidean", "laplacian": "cityblock"}
_BLOCK_ENTRIES = 2**21


class Joining(NamedTuple):
    """One test row in each ridge candidate, whose number is the first axis. The last is for the columns of targets."""

    prediction: Floats  # (candidates, columns)
    residuals: Floats  # (candidates, n, columns): the left-out residuals, if the row's target is its prediction
    slopes: Floats  # (candidates, n): how they change with that target


def folded(X: Floats, bag: Bag) -> Floats:
    """Let the categories of a large bag share a bounded number of columns, so that memory stays linear in n."""
    n = len(bag.y) + 1
    if bag.categorical is None or n <= 1024:
        return X
    return np.where(bag.categorical, X % min(max(20_000_000 // n, 128), 1024), X)


class _Spectrum:
    """One family, fitted."""

    def __init__(self, family: Family, points: Floats, distances: Floats | None, Y: Floats, columns: int) -> None:
        self.family, self.columns, n = family, columns, len(points)
        if distances is None:
            self.basis, lengths, axes = svd(points / np.sqrt(columns), full_matrices=False, lapack_driver="gesdd")
            values, self.axes = lengths**2, axes.T * (lengths / np.sqrt(columns))
        else:
            gram = np.exp(-family.gamma / columns * distances)
            self.means = gram.mean(axis=0)
            values, self.basis = eigh(gram - self.means - self.means[:, None] + self.means.mean(), driver="evd")
        self.penalties = np.array(family.penalties)[:, None]
        self.inverse = 1 / (np.maximum(values, 0) + self.penalties)
        shrinkage, self.mean = 1 - self.penalties * self.inverse, Y.mean(axis=0)
        self.moments = self.basis.T @ (Y - self.mean)
        self.diagonal = np.maximum(1 - 1 / n - shrinkage @ (self.basis**2).T, 0)
        self.residuals = Y - self.mean - self.basis @ (shrinkage[:, :, None] * self.moments)

    def project(self, points: Floats, distances: Floats | None, novelties: Floats) -> tuple[Floats, Floats]:
        """Return z and k(x, x). Each novelty is a column that is 1 for the test row and 0 for all examples."""
        if distances is None:
            return points @ self.axes, ((points**2).sum(axis=1) + novelties) / self.columns
        gram = np.exp(-self.family.gamma / self.columns * (distances + novelties[:, None]))
        own, overall = gram.mean(axis=1), self.means.mean()
        return (gram - self.means - own[:, None] + overall) @ self.basis, 1 - 2 * own + overall

    def predictions(self, z: Floats) -> Floats:
        return self.mean + (z[:, None] * self.inverse) @ self.moments

    def gains_and_leverages(self, z: Floats, own: Floats) -> tuple[Floats, Floats]:
        weights, n = z[:, None] * self.inverse, len(self.basis)
        gains = (weights.reshape(-1, z.shape[1]) @ self.basis.T).reshape(len(z), -1, n) + 1 / n
        return gains, 1 / n + np.maximum(own[:, None] - (weights * z[:, None]).sum(axis=2), 0) / self.penalties.T


class _Fit:
    """All families, fitted on one variant of the encoding."""

    def __init__(self, families: list[Family], points: Floats, Y: Floats, columns: int, n_jobs: int) -> None:
        # The first row goes first, since a mean of large, nearly equal values would lose their differences.
        self.origin, self.families = points[0].copy(), families
        points -= self.origin
        self.centre = points.mean(axis=0)
        points -= self.centre
        self.points = points if len(families) > 1 else points[:0].copy()
        distances = self._distances(points)
        self.spectra = map_threads(
            lambda family: _Spectrum(family, points, distances.get(family.kernel), Y, columns), families, n_jobs
        )
        self.residuals = np.concatenate([spectrum.residuals for spectrum in self.spectra])
        self.diagonal = np.concatenate([spectrum.diagonal for spectrum in self.spectra])

    def _distances(self, points: Floats) -> dict[str, Floats]:
        kernels = {family.kernel for family in self.families} - {"linear"}
        return {kernel: cdist(points, self.points, _METRICS[kernel]) for kernel in kernels}

    def _projections(self, encoded: Floats) -> Iterator[tuple[_Spectrum, Floats, Floats]]:
        width = len(self.origin)
        points, novelties = encoded[:, :width] - self.origin - self.centre, encoded[:, width:].sum(axis=1)
        distances = self._distances(points)
        for spectrum in self.spectra:
            yield spectrum, *spectrum.project(points, distances.get(spectrum.family.kernel), novelties)

    def predictions(self, encoded: Floats) -> Floats:
        return np.hstack([spectrum.predictions(z) for spectrum, z, _ in self._projections(encoded)])

    def joinings(self, encoded: Floats) -> Iterator[Joining]:
        parts = [
            (each.predictions(z), *each.gains_and_leverages(z, own)) for each, z, own in self._projections(encoded)
        ]
        for prediction, gains, leverages in zip(*map(np.hstack, zip(*parts, strict=True)), strict=True):
            pulls = gains / (1 + leverages[:, None])
            diagonal = self.diagonal + pulls * gains
            yield Joining(prediction, self.residuals / diagonal[:, :, None], -pulls / diagonal)


class Ridges:
    """The optimized form. `Y` has a column of targets for each function to fit."""

    def __init__(self, bag: Bag, Y: Floats) -> None:
        self.bag, self.Y, self.families = bag, Y, families_for(len(bag.y) + 1, bag.X.shape[1])
        self.encoding = TableEncoding(folded(bag.X, bag), bag.categorical, "padded", share_scales=True)
        self.fits: Recent[_Fit] = Recent()
        self.block = max(_BLOCK_ENTRIES // (len(bag.y) * sum(len(each.penalties) for each in self.families)), 8)

    def _fit(self, variant: Variant, n_jobs: int) -> _Fit:
        variant = variant._replace(spares=())
        return self.fits.get(
            variant,
            lambda: _Fit(self.families, self.encoding.training_rows(variant), self.Y, self.bag.X.shape[1], n_jobs),
        )

    def left_out(self, n_jobs: int) -> Floats:
        """Return the examples' left-out residuals, with no test row in the bag. A lone example has none."""
        fit = self._fit(self.encoding.own_variant, n_jobs)
        return fit.residuals / np.maximum(fit.diagonal, 1e-300)[:, :, None]

    def predictions(self, X: Floats, candidate: int, n_jobs: int) -> Floats:
        """Return one candidate's predictions from the examples alone."""
        fit, X = self._fit(self.encoding.own_variant, n_jobs), folded(X, self.bag)
        return np.vstack(
            [fit.predictions(self.encoding.as_fitted(X[rows]))[:, candidate] for rows in blocks(len(X), 256)]
        )

    def alike(self, X: Floats) -> list[Ints]:
        """Return the positions of the rows that share a fit. `joinings` is fastest for such rows."""
        n, columns = self.bag.X.shape
        # Fits of a small table are too quick to be worth a warning.
        return list(self.encoding.variants(folded(X, self.bag), warn_of_many=n * n * (n + columns) > 2e8).values())

    def joinings(self, X: Floats, n_jobs: int) -> Iterator[Joining]:
        X = folded(X, self.bag)
        variants = {row: variant for variant, rows in self.encoding.variants(X).items() for row in rows.tolist()}
        for variant, run in groupby(range(len(X)), variants.__getitem__):
            fit, rows = self._fit(variant, n_jobs), X[list(run)]
            for block in blocks(len(rows), self.block):
                yield from fit.joinings(self.encoding.test_rows(rows[block], variant))


class RefittedRidges(Ridges):
    """The definition: for each test row, the bag with that row is encoded afresh and each candidate is solved on it."""

    def alike(self, X: Floats) -> list[Ints]:
        return [np.arange(len(X))]

    def joinings(self, X: Floats, n_jobs: int) -> Iterator[Joining]:
        for x in X:
            rows = folded(np.vstack([self.bag.X, x]), self.bag)
            points = TableEncoding(rows, self.bag.categorical, "placed", share_scales=True).as_fitted(rows)
            parts = [self._joining(_residual_maker(gram, rho)) for gram, rho in self._systems(points - points[0])]
            yield Joining(*map(np.array, zip(*parts, strict=True)))

    def _systems(self, points: Floats) -> Iterator[tuple[Floats, float]]:
        columns = self.bag.X.shape[1]
        for kernel, gamma, penalties in self.families:
            if kernel == "linear":
                gram = points @ points.T / columns
            else:
                gram = np.exp(-gamma * cdist(points, points, _METRICS[kernel]) / columns)
            yield from ((gram, rho) for rho in penalties)

    def _joining(self, C: Floats) -> tuple[Floats, Floats, Floats]:
        # The prediction is the target that leaves the test row, which is the last, no residual.
        prediction, diagonal = -C[-1, :-1] @ self.Y / C[-1, -1], C.diagonal()[:-1]
        return prediction, C[:-1] @ np.vstack([self.Y, prediction]) / diagonal[:, None], C[:-1, -1] / diagonal


def _residual_maker(gram: Floats, rho: float) -> Floats:
    """Return C. The border of ones stands for the intercept."""
    n = len(gram)
    return np.linalg.inv(np.block([[gram / rho + np.eye(n), np.ones((n, 1))], [np.ones(n), 0]]))[:n, :n]
