"""Venn–Abers probabilities: isotonic calibration of the predictions of a bag that holds the test row.

Under one label for the test row, regress "is of class c" isotonically on how likely c looks, over all n + 1 examples.
The fit cuts them into blocks, by a rule that ignores their order, and gives each block its share of class c. So under
the true label, the test row's value is calibrated: given that value, the row is of class c with just that probability.
The true label is unknown, so a row gets one value for each label, and we keep the lowest and the highest.
"""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import isotonic_regression

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.p_values import Tolerance
from exactcp._conformal.ties import compare


class _Pools:
    """The examples in order of one class's predictions, pooled where those tie. The test row is the last example."""

    def __init__(self, predictions: Floats, is_of_class: Bools, tolerance: Tolerance) -> None:
        order = np.argsort(predictions)
        ascending, pool = predictions[order], np.empty(len(order), dtype=np.intp)
        pool[order] = np.append(0, np.cumsum(compare(ascending[1:], *tolerance.band(ascending[:-1]))[0]))
        self.sizes, self.own = np.bincount(pool), pool[-1]
        self.hits = np.bincount(pool[:-1][is_of_class], minlength=len(self.sizes))

    def calibrated(self, is_of_class: bool) -> float:
        """Return the isotonic fit at the test row, if it is of the class or if it is not."""
        shares = self.hits / self.sizes
        shares[self.own] = (self.hits[self.own] + is_of_class) / self.sizes[self.own]
        return float(isotonic_regression(shares, weights=self.sizes).x[self.own])


def bounds(by_label: Iterable[Floats], y: Ints, n_classes: int, members: Ints | None, tolerance: Tolerance) -> Floats:
    """Return one row's lower and upper probabilities, of shape (classes, 2), from its `predictions`."""
    chosen, labels = (slice(None), y) if members is None else (np.append(members, len(y)), y[members])
    # Of two classes, the first has what the second leaves.
    classes = [1] if n_classes == 2 else range(n_classes)
    values, previous = np.empty((n_classes, n_classes)), None
    for label, predictions in enumerate(by_label):
        # An inductive model's predictions are the same under every label.
        if predictions is not previous:
            pools = {c: _Pools(predictions[chosen, c], labels == c, tolerance) for c in classes}
            previous, if_not = predictions, {}
        for c in classes:
            if c != label and c not in if_not:
                if_not[c] = pools[c].calibrated(False)
            values[c, label] = pools[c].calibrated(True) if c == label else if_not[c]
    if n_classes == 2:
        values[0] = 1 - values[1]
    return np.column_stack([values.min(axis=1), values.max(axis=1)]).clip(0, 1)


def merged(bounds: Floats) -> Floats:
    """Return upper / (1 − lower + upper), whose worst regret in log loss is least, scaled to sum to 1 in each row."""
    lower, upper = bounds[..., 0], bounds[..., 1]
    probabilities = upper / (1 - lower + upper)
    return probabilities / probabilities.sum(axis=-1, keepdims=True)
