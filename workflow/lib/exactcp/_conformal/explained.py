"""Whether targets that lie far from all others have a reason in their rows, as those of one large shop do."""

import numpy as np

from exactcp._arrays import Bools, Floats


def are_explained(X: Floats, is_far: Bools) -> Bools:
    """Tell which far rows some column sets apart, together with another. The order of the rows does not matter.

    They may share a value that no more of the other rows have than of them, or lie beyond all of the others.
    """
    explained = np.zeros(np.count_nonzero(is_far), bool)
    for column in X.T if len(explained) > 1 else []:
        far, others = column[is_far], column[~is_far]
        for are_beyond in far < np.fmin.reduce(others), far > np.fmax.reduce(others):
            explained |= are_beyond & (are_beyond.sum() > 1)

        far, others = np.nan_to_num(far, nan=np.inf), np.sort(np.nan_to_num(others, nan=np.inf))
        values, kinds, counts = np.unique(far, return_inverse=True, return_counts=True)
        of_others = others.searchsorted(values, "right") - others.searchsorted(values)
        explained |= ((counts > 1) & (counts >= of_others))[kinds]
    found = is_far.copy()
    found[is_far] = explained
    return found
