"""Ids as numbers: hashes of their text, with `NO_ID` for a gap. NaN stands for an id that was never read."""

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._frames.cells import hashed
from exactcp._frames.spellings import spelling_key

NO_ID = -1.0  # no hash is negative


def hashed_ids(cells: pd.Series) -> Floats:
    """Hash the ids in one spelling, so that 7.0 in one file is 7 in another."""
    codes, texts = pd.factorize(cells)
    return np.append(hashed(map(spelling_key, texts.tolist())), NO_ID)[codes]


def cluster_numbers(ids: Floats) -> Ints:
    """Return a number for each id, from 0. A row without one is a cluster of its own."""
    return pd.factorize(np.where(ids >= 0, ids, NO_ID - np.arange(len(ids))), sort=True)[0]


def count_ids(ids: Floats) -> pd.Series:
    return pd.Series(ids[ids >= 0]).value_counts()


def count_mates(ids: Floats, among: Floats) -> Ints:
    """Return how many of some other ids equal each of these."""
    return count_ids(among).reindex(ids, fill_value=0).to_numpy()
