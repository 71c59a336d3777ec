"""The comparison's data sets: loaded, split into training and test rows, and scaled."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_diabetes, load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from exactcp._hooks import Examples, read_examples, read_matching
from exactcp_studies.datasets import Dataset
from exactcp_studies.downloads import fetch_recorded

Source = Mapping[str, Any]  # an entry of the config's `datasets`
Rows = tuple[NDArray[Any], NDArray[Any]]  # X and y

_DEFAULT_TEST_SIZE = 0.3
_SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler}


def prepare(source: Source, seed: int, download_record: str | None = None) -> Dataset:
    """Keep the source's own split, if it has one and no other is asked for; else split at random."""
    task, parts = _load(source, download_record)
    if len(parts) == 2 and not source.get("shuffle") and "test_size" not in source:
        (X_train, y_train), (X_test, y_test) = parts
    else:
        X, y = (np.concatenate(columns) for columns in zip(*parts, strict=True))
        test_size = source.get("test_size", len(parts[1][1]) if len(parts) == 2 else _DEFAULT_TEST_SIZE)
        # Not stratified: a plain random split is what makes the rows exchangeable.
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=test_size, random_state=seed)
    return _scaled(Dataset(X_train, y_train, X_test, y_test, task), source.get("scaling", "none"))


def read_training_table(source: Source) -> Examples:
    path = Path(source["file"]).expanduser()
    return read_examples(
        path,
        target=source["target"],
        task=source.get("task"),
        ignore=source.get("ignore", ()),
        **_reader_options(source),
    )


def _load(source: Source, download_record: str | None) -> tuple[str, list[Rows]]:
    match source.get("builtin"):
        case "digits":
            X, y = load_digits(return_X_y=True)
            return "classification", [(X, y.astype(str))]
        case "diabetes":
            return "regression", [load_diabetes(return_X_y=True)]
        case "mnist":
            assert download_record is not None
            files = fetch_recorded(download_record)
            return "classification", [_mnist_part(files, "train"), _mnist_part(files, "t10k")]
    tables = [read_training_table(source)]
    if "test_file" in source:
        path = Path(source["test_file"]).expanduser()
        tables.append(read_matching(path, tables[0], with_target=True, **_reader_options(source)))
    return str(tables[0].task), [(table.X, np.asarray(table.y)) for table in tables]


def _mnist_part(files: Mapping[str, bytes], part: str) -> Rows:
    # The checksums have vouched for the IDX headers, so those are skipped.
    pixels = np.frombuffer(files[f"{part}-images-idx3-ubyte"], np.uint8, offset=16)
    labels = np.frombuffer(files[f"{part}-labels-idx1-ubyte"], np.uint8, offset=8)
    return pixels.reshape(len(labels), -1), labels.astype(str)


def _reader_options(source: Source) -> dict[str, Any]:
    return {key: source[key] for key in ("decimal", "sheet", "encoding") if key in source}


def _scaled(data: Dataset, scaling: str) -> Dataset:
    if scaling == "none":
        return data
    # Fitted on the features of all rows. Fitted on the training rows alone, it would treat a test row
    # unlike the others, and the guarantee would hold only approximately.
    scaler = _SCALERS[scaling]().fit(np.concatenate([data.X_train, data.X_test]))
    return replace(data, X_train=scaler.transform(data.X_train), X_test=scaler.transform(data.X_test))
