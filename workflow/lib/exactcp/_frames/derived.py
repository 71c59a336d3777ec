"""Which of the user's columns stands behind each column of a bag. Those that are derived come after the user's own."""

import numpy as np

from exactcp._arrays import Ints
from exactcp._conformal.bag import Bag
from exactcp._frames.calendars import calendar_columns


def own_columns(bag: Bag) -> Ints:
    """Return the position of the user's column for each column of a bag of a raw table."""
    positions = np.arange(bag.X.shape[1])
    for place, column in calendar_columns(bag).items():
        positions[place] = column.date
    return positions
