"""A data set as the jobs get it: training and test rows in one file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from exactcp_studies.storage import read_arrays, write_arrays


@dataclass(frozen=True)
class Dataset:
    """Labels are text and regression targets are floats."""

    X_train: NDArray[Any]
    y_train: NDArray[Any]
    X_test: NDArray[Any]
    y_test: NDArray[Any]
    task: str

    def save(self, path: str | Path, seed: int) -> None:
        write_arrays(path, vars(self), seed)

    @classmethod
    def load(cls, path: str | Path) -> "Dataset":
        arrays = read_arrays(path)
        task = str(arrays.pop("task"))
        return cls(**arrays, task=task)
