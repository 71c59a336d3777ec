"""The comparison's data sets: loaded, split into training and test rows, and scaled."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import load_diabetes, load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from exactcp._hooks import LoadedTable, in_days, read_examples, read_matching
from exactcp_studies.datasets import Dataset, are_texts
from exactcp_studies.downloads import fetch_recorded
from exactcp_studies.jobs import logger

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


def read_training_table(source: Source) -> LoadedTable:
    path = Path(source["file"]).expanduser()
    return read_examples(
        path,
        target=source["target"],
        **{key: source[key] for key in ("task", "ignore", "use", "category") if key in source},
        **_reader_options(source),
    )


def _load(source: Source, download_record: str | None) -> tuple[str, list[Rows]]:
    """Return the task, and the training rows and any test rows."""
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
    train = tables[0]
    logger.info("%s", train.description)
    used = [column for table in tables for column in table.columns if not column.left_out]
    # A matrix goes to the measures as the paper's do, with the `scaling` that the config asks for.
    is_matrix = all(column.kind in ("number", "yes/no") and not (column.gaps or column.unit) for column in used)
    return str(train.task), [(table.X if is_matrix else _cells(table.frame), np.asarray(table.y)) for table in tables]


def _cells(frame: pd.DataFrame) -> NDArray[np.object_]:
    """Return categories and dates as text, and all else as floats. The library knows a date as ISO writes it."""
    cells = np.empty(frame.shape, object)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "M":
            cells[:, position] = [np.nan if date is pd.NaT else date.isoformat() for date in column]
        elif column.dtype.kind == "m":
            cells[:, position] = in_days(column)
        elif pd.api.types.is_numeric_dtype(column):
            cells[:, position] = column.to_numpy(float, na_value=np.nan)
        else:
            cells[:, position] = column.astype("string").to_numpy(object, na_value=np.nan)
    return cells


def _mnist_part(files: Mapping[str, bytes], part: str) -> Rows:
    # The checksums have vouched for the IDX headers, so those are skipped.
    pixels = np.frombuffer(files[f"{part}-images-idx3-ubyte"], np.uint8, offset=16)
    labels = np.frombuffer(files[f"{part}-labels-idx1-ubyte"], np.uint8, offset=8)
    return pixels.reshape(len(labels), -1), labels.astype(str)


def _reader_options(source: Source) -> dict[str, Any]:
    keys = ("decimal", "dates", "sheet", "encoding", "names", "number", "drop_unlabelled")
    return {key: source[key] for key in keys if key in source} | {"gap": [str(mark) for mark in source.get("gap", ())]}


def _scaled(data: Dataset, scaling: str) -> Dataset:
    if scaling == "none":
        return data
    # Fitted on the features of all rows. Fitted on the training rows alone, it would treat a test row
    # unlike the others, and the guarantee would hold only approximately.
    X = np.concatenate([data.X_train, data.X_test])
    if not data.is_raw:
        X = _SCALERS[scaling]().fit_transform(X)
    elif (numeric := ~are_texts(X).any(axis=0)).any():
        X[:, numeric] = _SCALERS[scaling]().fit_transform(X[:, numeric].astype(float))
    return replace(data, X_train=X[: len(data.X_train)], X_test=X[len(data.X_train) :])
