"""The points of a data set, as its entry under `sensitivity.sources` describes them. Nothing is scaled."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import load_diabetes, load_iris, load_wine

from exactcp._hooks import read_examples
from exactcp_studies.jobs import logger
from exactcp_studies.sensitivity.neighbours import unit_rows

BUILTINS = {"iris": load_iris, "wine": load_wine, "diabetes": load_diabetes}
_READER_KEYS = ("ignore", "use", "names", "decimal", "sheet", "encoding")
SEPARATORS = {"comma": ",", "tab": "\t", "whitespace": r"\s+"}


def load_points(name: str, source: Mapping[str, Any], download: bytes = b"") -> NDArray[np.float64]:
    """Read and check a data set. `download` holds the file of a source with a `url`."""
    try:
        X = _read(source, download)
        if "shape" in source and X.shape != tuple(source["shape"]):
            raise ValueError(f"The data should have shape {tuple(source['shape'])}, but has {X.shape}.")
        unit_rows(X)  # fail here, once, and not in every sweep
    except ValueError as error:
        raise ValueError(f"sensitivity.sources.{name}: {error}") from error
    return X


def _read(source: Mapping[str, Any], download: bytes) -> NDArray[np.float64]:
    if "builtin" in source:
        return BUILTINS[source["builtin"]]().data
    if "file" in source:
        options = {key: source[key] for key in _READER_KEYS if key in source}
        table = read_examples(Path(source["file"]).expanduser(), target=None, **options)
        logger.info("%s", table.description)
        return table.X

    separator = SEPARATORS[source.get("separator", "comma")]
    table = pd.read_csv(BytesIO(download), sep=separator, header=None, skiprows=int(source.get("header", False)))
    skipped = source.get("skip_columns", [])
    if not all(-table.shape[1] <= column < table.shape[1] for column in skipped):
        raise ValueError(f"skip_columns is {skipped}, but the file has {table.shape[1]} columns.")
    return table.drop(columns=table.columns[skipped]).to_numpy(np.float64)
