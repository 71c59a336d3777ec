"""A data set as the jobs get it: training and test rows in one file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcp_studies.storage import read_arrays, write_arrays

_ROWS = ("X_train", "X_test")


@dataclass(frozen=True)
class Dataset:
    """Labels are text and regression targets are floats.

    The rows of a raw table are objects: floats, text for categories and dates, and NaN for gaps.
    """

    X_train: NDArray[Any]
    y_train: NDArray[Any]
    X_test: NDArray[Any]
    y_test: NDArray[Any]
    task: str

    @property
    def is_raw(self) -> bool:
        """Whether a measure of numbers needs `encode=True`."""
        return self.X_train.dtype == object

    def save(self, path: str | Path, seed: int) -> None:
        arrays = dict(vars(self))
        if self.is_raw:
            # Objects would need a pickle, so a cell of text is stored as its position among all the texts.
            cells = np.concatenate([self.X_train, self.X_test])
            is_text = are_texts(cells)
            arrays["texts"], cells[is_text] = np.unique(cells[is_text].astype(str), return_inverse=True)
            arrays |= dict(zip(_ROWS, np.split(cells.astype(float), [len(self.X_train)]), strict=True))
            arrays["categorical"] = is_text.any(axis=0)
        write_arrays(path, arrays, seed)

    @classmethod
    def load(cls, path: str | Path) -> "Dataset":
        arrays = read_arrays(path)
        task = str(arrays.pop("task"))
        # A file of exactcp 0.1 may still hold columns of ids, and says which they are.
        if len(ids := arrays.pop("like_ids", ())):
            arrays |= {name: np.delete(arrays[name], ids, axis=1) for name in _ROWS}
        if "texts" in arrays:
            texts, categorical = arrays.pop("texts").astype(object), arrays.pop("categorical")
            for name in _ROWS:
                numbers, arrays[name] = arrays[name], arrays[name].astype(object)
                is_text = categorical & ~np.isnan(numbers)
                arrays[name][is_text] = texts[numbers[is_text].astype(int)]
        return cls(**arrays, task=task)


def are_texts(cells: NDArray[np.object_]) -> NDArray[np.bool_]:
    return np.vectorize(lambda cell: isinstance(cell, str), otypes=[bool])(cells)
