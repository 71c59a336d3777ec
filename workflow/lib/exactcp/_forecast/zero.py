"""What a forecast makes of zero, where no target has ever been below it."""

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._forecast.history import History


class Zero:
    def __init__(self, history: History) -> None:
        y = pd.Series(history.y)
        self.was_reached = bool((y == 0).any())
        has_zeros = (y == 0).groupby(history.points.series).any()
        small = y.where(y > 0).groupby(history.points.series).quantile(0.25)
        #: For each series, what lies nearer to its zeros than to its small targets.
        self.near = (small / 2).where(has_zeros).fillna(0).to_numpy()

    def kept_to(self, centres: Floats, offsets: Floats, is_lower: Bools, series: Ints, falls_through: Bools) -> Floats:
        """Return the centres plus their offsets, of which those that are `is_lower` make lower bounds."""
        found = (centres.clip(0)[:, None] + offsets).clip(0)
        # A bound just above a frequent zero would miss it every time.
        found[is_lower & (found < self.near[series, None])] = 0
        if self.was_reached:
            return found
        # A trend that runs through a zero which no target has reached can stop there, or go on.
        may_go_on = falls_through & (centres < 0)
        return np.where(may_go_on[:, None] & is_lower, centres[:, None] + offsets, found)
