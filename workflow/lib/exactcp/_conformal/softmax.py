"""A score for many classes: how far the other classes' outputs, taken together, lead that of the label."""

import numpy as np

from exactcp._arrays import Floats, Ints

SHARPNESS = 10.0  # for outputs that aim at 1 for the class and 0 for the rest


def softmax_scores(outputs: Floats, y: Ints) -> Floats:
    """Return log((1 − s) / s) for each row, with s its label's share in the softmax of its sharpened outputs."""
    rows = np.arange(len(y))
    # With each class contiguous, sums over a few classes are several times as fast.
    others = np.multiply(outputs, SHARPNESS, order="F")
    own, others[rows, y] = others[rows, y], -np.inf
    largest = others.max(axis=1)
    others -= largest[:, None]
    return np.log(np.exp(others, out=others).sum(axis=1)) + largest - own
