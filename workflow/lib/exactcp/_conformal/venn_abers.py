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
import scipy

from exactcp._arrays import Bools, Floats
from exactcp._conformal.p_values import Reference
from exactcp._conformal.ties import Tolerance, compare


def _calibrated(predictions: Floats, is_of_class: Bools, weights: Floats, tolerance: Tolerance) -> Floats:
    """Fit one curve to all pairs of an example and a class, and return its values at the last example's."""
    order = np.argsort(predictions, axis=None)
    ascending = predictions.ravel()[order]
    starts_a_pool, _ = compare(ascending[1:], *tolerance.band(ascending[:-1]))
    pools = np.empty(len(order), dtype=np.intp)
    pools[order] = np.append(0, np.cumsum(starts_a_pool))

    weights = weights.repeat(predictions.shape[1])
    sizes = np.bincount(pools, weights)
    hits = np.bincount(pools, weights * is_of_class.ravel())
    return scipy.optimize.isotonic_regression(hits / sizes, weights=sizes).x[pools[-predictions.shape[1] :]]


def bounds(by_label: Iterable[Floats], reference: Reference, tolerance: Tolerance, shared: bool) -> Floats:
    """Return the lower and upper probabilities, of shape (classes, 2), of a reference's one row."""
    y, n_classes, stratum = reference.strata.y, reference.strata.n_labels, reference.by_class(False).stratum(0)
    members, weights = stratum.members, np.hstack([stratum.weights, reference.own], dtype=float)
    chosen = members if isinstance(members, slice) else np.append(members, len(y))
    values = np.zeros((n_classes, n_classes))
    for label, predictions in enumerate(by_label):
        ranked, labels = predictions[chosen], np.append(y[members], label)
        for classes in classes_of_curves(n_classes, shared):
            values[classes, label] = _calibrated(ranked[:, classes], labels[:, None] == classes, weights, tolerance)
    return with_first_of_two(np.column_stack([values.min(axis=1), values.max(axis=1)]).clip(0, 1))


def classes_of_curves(n_classes: int, shared: bool) -> list[range]:
    if n_classes == 2:
        return [range(1, 2)]
    return [range(n_classes)] if shared else [range(each, each + 1) for each in range(n_classes)]


def with_first_of_two(bounds: Floats) -> Floats:
    """Of two classes, the first has no curve. It gets what the second leaves."""
    if bounds.shape[-2] == 2:
        bounds[..., 0, :] = 1 - bounds[..., 1, ::-1]
    return bounds


def merged(bounds: Floats) -> Floats:
    """Return upper / (1 − lower + upper), whose worst regret in log loss is least, scaled to sum to 1 in each row."""
    lower, upper = bounds[..., 0], bounds[..., 1]
    probabilities = upper / (1 - lower + upper)
    return probabilities / probabilities.sum(axis=-1, keepdims=True)
