"""The candidates. Which ones take part follows from the numbers of rows and columns alone, so it favours no row."""

import numpy as np
import pandas as pd

from exactcp._arrays import Floats
from exactcp._choice.family import Family
from exactcp._choice.ridge import Kernel, Linear

N_TREES = 100
FOREST_SHARES = (0.0, 0.25, 0.5, 0.75)
# Scores tie within this share of the targets involved, far above the rounding of the worst-conditioned candidate.
TIE = 1e-7
# Each candidate's error counts this much more than the next one's, so that rounding never decides between equals. The
# forest comes last and so wins a tie, as it should where one wild target makes up nearly all of every error.
_HANDICAP = 1e-7
_RBF, _LAPLACIAN = ("rbf", "sqeuclidean"), ("laplacian", "cityblock")


def _powers(first: int, last: int) -> tuple[float, ...]:
    return tuple(10.0**power for power in range(first, last + 1))


def families_for(n: int, columns: int) -> list[Family]:
    """Return the families for a bag of this size. A kernel costs O(n³ + n²d) time and O(n²) memory."""
    if n * n * columns <= 4e8:
        kernels = [(_RBF, 1 / 32), (_RBF, 1 / 4), (_LAPLACIAN, 1 / 16), (_LAPLACIAN, 1 / 4), (_LAPLACIAN, 1.0)]
    else:
        kernels = [(_RBF, 1 / 4), (_LAPLACIAN, 1 / 4)] if n * n * columns <= 1e9 else []
    return [Linear(_powers(-6, 2)), *(Kernel(*kind, gamma, _powers(-4, 1)) for kind, gamma in kernels)]


class Blends:
    """Each smoother averaged with the forest at each of a few shares, and last the forest alone."""

    def __init__(self, families: list[Family]) -> None:
        self.names = [name for family in families for name in family.names()]
        self.smoother = np.append(np.tile(np.arange(len(self.names)), len(FOREST_SHARES)), 0)
        self.share = np.append(np.repeat(FOREST_SHARES, len(self.names)), 1)

    def errors(self, smoothers: Floats, products: Floats, forest: Floats) -> Floats:
        """Return Σ((1 − w)·r + w·f)² for every blend, from Σr² and Σr·f (smoothers on the last axis) and Σf²."""
        w = self.share
        mixed = (1 - w) ** 2 * smoothers[..., self.smoother] + 2 * w * (1 - w) * products[..., self.smoother]
        return mixed + w**2 * np.asarray(forest)[..., None]

    def table(self, errors: Floats, **more: object) -> pd.DataFrame:
        """Return the blends with their errors, the chosen one first."""
        models = np.where(self.share == 1, "forest", np.take(self.names, self.smoother))
        table = pd.DataFrame({"model": models, "forest_share": self.share, **more, "error": errors})
        table = table.iloc[np.argsort(handicapped(errors), kind="stable")].reset_index(drop=True)
        return table.assign(chosen=table.index == 0)


def handicapped(errors: Floats) -> Floats:
    return errors * (1 + _HANDICAP * np.arange(errors.shape[-1])[::-1])
