"""The registered measures, and the config's entries that name them."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from exactcp_studies.planning.config import read_text_value, unknown_keys


@dataclass(frozen=True)
class MeasureType:
    file: Path
    task: str
    parameters: list[str]


def library_is_installed() -> bool:
    return all(map(find_spec, ["sklearn", "numba", "narwhals", "pandas"]))


def measure_types(folder: Path) -> dict[str, MeasureType]:
    """Read the registry in the measures' folder. Under `--sdm conda`, only the jobs can import the library."""
    entries = tomllib.loads((folder / "registry.toml").read_text("utf-8")).items()
    return {name: MeasureType(folder / f"_{name}.py", entry["task"], entry["parameters"]) for name, entry in entries}


def entry_problems(entries: Mapping[str, dict[str, Any]], types: Mapping[str, MeasureType]) -> Iterator[str]:
    """Check the config's `measures`. Numbers and switches that came as text are converted in place."""
    for name, entry in entries.items():
        if entry["type"] not in types:
            yield from unknown_keys([entry["type"]], types, ["measures", name, "type"])
        elif unknown := list(unknown_keys(entry, ["type", *types[entry["type"]].parameters], ["measures", name])):
            yield from unknown
        else:
            entry.update({key: read_text_value(value) for key, value in entry.items() if isinstance(value, str)})


def value_problems(entries: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """Let each measure judge its own settings."""
    from exactcp._hooks import check_settings
    from exactcp_studies.measures import build_measure

    for name, entry in entries.items():
        try:
            check_settings(build_measure(entry))
        except (ValueError, TypeError) as error:
            yield f"measures.{name}: {error}"
