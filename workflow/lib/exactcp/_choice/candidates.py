"""The candidates. Which ones take part follows from the number of rows and the columns alone, so it favours no row."""

import numpy as np
import pandas as pd

from exactcp._arrays import Floats
from exactcp._choice.family import Family
from exactcp._choice.ridge import Kernel, Linear
from exactcp._choice.sights import Sights
from exactcp._conformal.bag import Bag
from exactcp._frames.derived import word_columns

N_TREES = 100
FOREST_SHARES = (0.0, 0.25, 0.5, 0.75)
# Scores tie within this share of the targets involved, far above the rounding of the worst-conditioned candidate.
TIE = 1e-7
# Each candidate's error counts this much more than the next one's, so that rounding never decides between equals. The
# forest comes last and so wins a tie, as it should where one wild target makes up nearly all of every error.
_HANDICAP = 1e-7
_RBF, _LAPLACIAN = ("rbf", "sqeuclidean"), ("laplacian", "cityblock")
_LINEAR_PENALTIES = tuple(10.0**power for power in range(-6, 3))
_KERNEL_PENALTIES = tuple(10.0**power for power in range(-4, 2))
_CALENDAR_PENALTIES = tuple(10.0**power for power in range(-2, 2))
_WORD_PENALTIES = tuple(4.0**power for power in range(-5, 2))
_COST_FOR_ALL_KERNELS, _COST_FOR_ANY_KERNEL = 4e8, 1e9  # as n²d


def families_for(bag: Bag) -> list[Family]:
    """Return the families for this bag with a test row in it. A kernel costs O(n³ + n²d) time and O(n²) memory."""
    sights = Sights.of(bag)
    cost = (len(bag.y) + 1) ** 2 * sights.plain.n_columns
    rbf_gammas, laplacian_gammas = _gammas(cost)

    families: list[Family] = [Linear(_LINEAR_PENALTIES, sights.plain)]
    # So smooth a kernel carries a curve on past the last date, to targets far from any example's.
    families += [Kernel(*_RBF, gamma, _KERNEL_PENALTIES, sights.dateless) for gamma in rbf_gammas]
    families += [Kernel(*_LAPLACIAN, gamma, _KERNEL_PENALTIES, sights.plain) for gamma in laplacian_gammas]
    if word_columns(bag):
        # From nearly linear in the words, to letting them act together with the other columns.
        families.append(Kernel(*_RBF, 1 / 32, _WORD_PENALTIES, sights.dateless.with_words(1024)))
        families.append(Kernel(*_LAPLACIAN, 1 / 4, _WORD_PENALTIES, sights.plain.with_words(256)))
        families.append(Kernel(*_LAPLACIAN, 1 / 16, _WORD_PENALTIES, sights.plain.with_words(64)))
    if not sights.has_dates:
        return families

    families.append(Linear(_CALENDAR_PENALTIES, sights.year))
    families.append(Linear(_CALENDAR_PENALTIES, sights.whole))
    if cost <= _COST_FOR_ANY_KERNEL:
        # A rush hour is narrow, and so is the kernel that finds it.
        families.append(Kernel(*_LAPLACIAN, 1.0, _CALENDAR_PENALTIES, sights.week))
        families.append(Kernel(*_LAPLACIAN, 1 / 4, _CALENDAR_PENALTIES, sights.whole))
    return families


def _gammas(cost: int) -> tuple[list[float], list[float]]:
    """Return those of the RBF kernels, and of the Laplacian ones."""
    if cost <= _COST_FOR_ALL_KERNELS:
        return [1 / 32, 1 / 4], [1 / 16, 1 / 4, 1.0]
    if cost <= _COST_FOR_ANY_KERNEL:
        return [1 / 4], [1 / 4]
    return [], []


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
