"""Stored results: written whole or not at all, with a record of what produced them."""

import json
import platform
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import ArrayLike, NDArray

from exactcp_studies.files import atomic, write_text

FORMAT_VERSION = 1
_PACKAGES = ("exactcp", "numpy", "scipy", "scikit-learn", "numba", "pandas", "umap-learn", "snakemake")


def provenance(seed: int | None) -> dict[str, Any]:
    """Describe this process: enough to tell why two results might differ."""
    return {
        "format_version": FORMAT_VERSION,
        "seed": seed,
        "versions": _versions(),
        "cpu": _cpu_model(),
        "cores": cpu_count(),
        "host": platform.node(),
        "commit": _commit(),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def write_json(path: str | Path, content: Mapping[str, Any], seed: int | None = None) -> None:
    """Store `content`, which may hold NumPy values, with one more key: `provenance`."""
    write_text(path, _to_json({**content, "provenance": provenance(seed)}))


def read_json(path: str | Path) -> dict[str, Any]:
    content = json.loads(Path(path).read_text(encoding="utf-8"))
    _check_format(content.pop("provenance"), path)
    return content


def read_provenance(json_path: str | Path) -> dict[str, Any]:
    return json.loads(Path(json_path).read_text(encoding="utf-8"))["provenance"]


def write_csv(path: str | Path, frame: pd.DataFrame, seed: int | None = None) -> None:
    """Store a plain CSV file at full precision, and its provenance in a file beside it."""
    write_json(provenance_path(path), {}, seed)
    write_text(path, frame.to_csv(index=False, lineterminator="\n"))


def read_csv(path: str | Path) -> pd.DataFrame:
    """Read back exactly what was stored: every bit of a float, and `NA` as a name."""
    if provenance_path(path).exists():
        read_json(provenance_path(path))
    return pd.read_csv(path, float_precision="round_trip", keep_default_na=False, na_values=[""])


def provenance_path(csv_path: str | Path) -> Path:
    return Path(csv_path).with_suffix(".provenance.json")


def write_arrays(path: str | Path, arrays: Mapping[str, ArrayLike], seed: int | None = None) -> None:
    """Store arrays of numbers or text as npz."""
    members: dict[str, Any] = {**arrays, "provenance": _to_json(provenance(seed))}
    if any(np.asarray(member).dtype.hasobject for member in members.values()):
        raise TypeError(f"{path} would need a pickle: store numbers or text, not objects.")
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **members)


def read_arrays(path: str | Path) -> dict[str, NDArray[Any]]:
    with np.load(path) as stored:
        arrays = dict(stored)
    _check_format(json.loads(arrays.pop("provenance").item()), path)
    return arrays


def _to_json(content: Mapping[str, Any]) -> str:
    return json.dumps(content, indent=1, ensure_ascii=False, default=lambda value: value.tolist()) + "\n"


def _check_format(record: Mapping[str, Any], path: str | Path) -> None:
    if record["format_version"] != FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {record['format_version']}, and this version of exactcp reads format "
            f"{FORMAT_VERSION}. Delete the file and run the workflow again."
        )


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def _cpu_model() -> str:
    # On Linux, `platform` knows only the architecture.
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


@cache
def _commit() -> str | None:
    """The commit of this checkout; None for an installed package, even one inside another repository."""

    def git(*arguments: str) -> str:
        here = Path(__file__).parent
        return subprocess.run(["git", *arguments], cwd=here, capture_output=True, text=True, check=True).stdout

    try:
        git("ls-files", "--error-unmatch", Path(__file__).name)
        return git("describe", "--always", "--dirty", "--abbrev=12").strip()
    except (OSError, subprocess.CalledProcessError):
        return None
