"""What keeps holes out of the sets of an ordered label."""

import numpy as np

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag


def without_dips(by_class: Floats, bag: Bag) -> Floats:
    """If the bag's labels have an order, raise each dip along the last axis to the lower of the peaks on its two sides.

    The classes above any bound are then those from the first to the last that were above it before. Raised p-values
    keep the guarantee, but widen sets. Where every example is scored by raised outputs, the ranking pays that back.
    """
    if bag.label_order is None:
        return by_class
    from_left = np.maximum.accumulate(by_class, axis=-1)
    from_right = np.maximum.accumulate(by_class[..., ::-1], axis=-1)[..., ::-1]
    return np.minimum(from_left, from_right)
