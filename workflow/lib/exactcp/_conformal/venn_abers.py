"""Venn–Abers probabilities: isotonic calibration of the predictions of a bag that holds the test row.

Under one label for the test row, regress "is of class c" isotonically on how likely c looks, over all n + 1 examples.
The fit cuts them into blocks, by a rule that ignores their order, and gives each block its share of class c. So under
the true label, the test row's value is calibrated: given that value, the row is of class c with just that probability.
The true label is unknown, so a row gets one value for each label, and we keep the lowest and the highest.

The test row's own label can lift each class by about one over the size of its block, and over many classes that adds up
to much. One curve *shared* by all classes is fitted on all pairs of an example and a class, so its blocks are larger.
By the same argument its value is calibrated for a class that is drawn at random.
"""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import isotonic_regression

from exactcp._arrays import Bools, Floats
from exactcp._conformal.p_values import Reference
from exactcp._conformal.ties import Tolerance, compare


class _Pools:
    """Pairs of an example and a class in order of their predictions, pooled where those tie. The test row is last."""

    def __init__(self, predictions: Floats, is_of_class: Bools, weights: Floats, tolerance: Tolerance) -> None:
        order = np.argsort(predictions, axis=None)
        ascending, pool = predictions.ravel()[order], np.empty(len(order), dtype=np.intp)
        pool[order] = np.append(0, np.cumsum(compare(ascending[1:], *tolerance.band(ascending[:-1]))[0]))
        self.sizes, pools = np.bincount(pool, weights.repeat(predictions.shape[1])), pool.reshape(predictions.shape)
        self.own, self.weight = pools[-1], weights[-1]
        self.hits = np.bincount(pools[:-1][is_of_class], weights[is_of_class.nonzero()[0]], len(self.sizes))
        self.known: dict[int | None, Floats] = {}

    def calibrated(self, place: int | None) -> Floats:
        """Return the isotonic fit at the test row, if it is of the class in this place, or of none of these."""
        if place not in self.known:
            hits = self.hits.astype(float)
            if place is not None:
                hits[self.own[place]] += self.weight
            self.known[place] = isotonic_regression(hits / self.sizes, weights=self.sizes).x[self.own]
        return self.known[place]


def bounds(by_label: Iterable[Floats], reference: Reference, tolerance: Tolerance, shared: bool) -> Floats:
    """Return the lower and upper probabilities, of shape (classes, 2), of a reference's one row."""
    y, n_classes, stratum = reference.strata.y, reference.strata.n_labels, reference.by_class(False).stratum(0)
    members, weights = stratum.members, np.hstack([stratum.weights, reference.own], dtype=float)
    chosen, labels = members if isinstance(members, slice) else np.append(members, len(y)), y[members]
    # The classes of each curve. Of two classes, the first has what the second leaves.
    curves = [[1]] if n_classes == 2 else [list(range(n_classes))] if shared else [[c] for c in range(n_classes)]
    values, previous = np.empty((n_classes, n_classes)), None
    for label, predictions in enumerate(by_label):
        # An inductive model's predictions are the same under every label.
        if predictions is not previous:
            previous, ranked = predictions, predictions[chosen]
            fits = [_Pools(ranked[:, classes], labels[:, None] == classes, weights, tolerance) for classes in curves]
        for classes, pools in zip(curves, fits, strict=True):
            values[classes, label] = pools.calibrated(classes.index(label) if label in classes else None)
    if n_classes == 2:
        values[0] = 1 - values[1]
    return np.column_stack([values.min(axis=1), values.max(axis=1)]).clip(0, 1)


def merged(bounds: Floats) -> Floats:
    """Return upper / (1 − lower + upper), whose worst regret in log loss is least, scaled to sum to 1 in each row."""
    lower, upper = bounds[..., 0], bounds[..., 1]
    probabilities = upper / (1 - lower + upper)
    return probabilities / probabilities.sum(axis=-1, keepdims=True)
