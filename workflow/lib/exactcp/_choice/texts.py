"""The texts of a small table, as sparse vectors that mark their words. The other columns' encoding passes over them.

A vector depends on its row alone, so a new text needs no new fit.
"""

import numpy as np
from scipy import sparse

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._frames.derived import of_texts, word_columns
from exactcp._frames.words import N_HASHES, word_marks


def without_texts(bag: Bag) -> Bag:
    """Return the bag with zeros in place of its texts, and without their words."""
    if not word_columns(bag):
        return bag
    X = blanked(bag, bag.X)
    categorical = np.array(bag.categorical)
    categorical[of_texts(bag)] = False
    return bag._replace(X=X, names=bag.names[: X.shape[1]], categorical=categorical[: X.shape[1]])


def blanked(bag: Bag, X: Floats) -> Floats:
    """Return the same for other rows."""
    texts = word_columns(bag)
    if not texts:
        return X
    X = np.delete(X, np.concatenate(list(texts.values())), axis=1)
    X[:, list(texts)] = 0
    return X


def word_vectors(bag: Bag, X: Floats) -> sparse.csr_array | None:
    """Each text has its own part of a vector. Its whole cell, or its gap, counts as one more word."""
    parts = []
    for text, places in word_columns(bag).items():
        wholes = np.nan_to_num(X[:, text]).astype(np.int64) % N_HASHES
        marks = sparse.csr_array((np.ones(len(X)), (np.arange(len(X)), wholes)), shape=(len(X), N_HASHES))
        parts += [word_marks(X[:, places]), marks]
    return sparse.hstack(parts, format="csr") if parts else None
