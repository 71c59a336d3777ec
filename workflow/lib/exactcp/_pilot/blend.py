"""The parts of a blend by name, and the shares that it gives them."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy

from exactcp._arrays import Floats
from exactcp._pilot.storable import storable


@storable
class Parts(NamedTuple):
    """Something of each part, along a last axis: its predictions, say, or its share."""

    trends: Floats  # each by itself
    kriging: Floats  # of the targets or the classes, as one part
    corrected: Floats  # each trend with its residuals kriged. Classes have none

    def stacked(self) -> Floats:
        return np.concatenate(self, axis=-1)

    @classmethod
    def unstacked(cls, values: Floats, n_trends: int) -> Self:
        return cls(*np.split(values, [n_trends, n_trends + 1], axis=-1))

    def names(self, of_trends: list[str]) -> list[str]:
        """Return the name of each part, as they are stacked."""
        corrected = [f"{name} and kriging" for name in of_trends] if self.corrected.size else []
        return [*of_trends, "kriging", *corrected]


def best_shares(residuals: Floats) -> Floats:
    """Return the shares of the columns that give the least sum of squares. They are not negative, and add up to 1.

    Shares that add up to s have s² times the squares of those scaled to 1, so a soft bound on the sum finds the same.
    """
    residuals = residuals / (np.linalg.norm(residuals, axis=0).min() + 1e-30)
    system = np.vstack([np.linalg.qr(residuals, mode="r"), np.ones(residuals.shape[1])])
    wanted = np.append(np.zeros(len(system) - 1), 1.0)
    shares, _ = scipy.optimize.nnls(system, wanted, maxiter=1000)
    return shares / shares.sum()


def candidates_table(trends: list[str], shares: Parts, errors: Floats) -> pd.DataFrame:
    """Return the blend, whose error comes first, and then its parts from the best."""
    names = ["blend", *shares.names(trends)]
    table = pd.DataFrame({"model": names, "share": [1.0, *shares.stacked()], "error": errors})
    parts = table.iloc[1:].sort_values("error", kind="stable")
    table = pd.concat([table.iloc[:1], parts], ignore_index=True)
    return table.assign(chosen=table.index == 0)
