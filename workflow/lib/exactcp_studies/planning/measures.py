"""The registered measures, and the config's entries that name them.

What a plan needs of a measure is read from its source: under `--sdm conda` only the jobs can import the library.
"""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from exactcp_studies.planning.config import read_text_value, unknown_keys
from exactcp_studies.planning.sources import Sources

REGISTRY = "exactcp.measures"


@dataclass(frozen=True)
class MeasureType:
    file: Path
    task: str
    parameters: list[str]


def library_is_installed() -> bool:
    return all(map(find_spec, ["sklearn", "numba", "narwhals", "pandas"]))


def measure_types(sources: Sources) -> dict[str, MeasureType]:
    """Describe each entry of `exactcp.measures.MEASURES`."""
    registry = sources.file_of(REGISTRY)
    assert registry is not None
    entries = _assigned(sources.tree(registry).body, "MEASURES")
    assert isinstance(entries, ast.Dict)
    types = {}
    for key, value in zip(entries.keys, entries.values, strict=True):
        lineage = list(_lineage(sources, registry, ast.unparse(value)))
        members = [member for _, definition in lineage for member in definition.body]
        signatures = (each.args for each in members if isinstance(each, ast.FunctionDef) and each.name == "__init__")
        parameters = next(([*each.args[1:], *each.kwonlyargs] for each in signatures), [])
        task = _assigned(members, "task")
        assert isinstance(key, ast.Constant) and isinstance(task, ast.Constant)
        types[str(key.value)] = MeasureType(lineage[0][0], str(task.value), [each.arg for each in parameters])
    return types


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


def _lineage(sources: Sources, path: Path, name: str) -> Iterator[tuple[Path, ast.ClassDef]]:
    """Yield the class that has this name in a file, and then those of its bases that are ours."""
    for node in sources.tree(path).body:
        if isinstance(node, ast.ClassDef) and node.name == name:
            yield path, node
            for base in node.bases:
                yield from _lineage(sources, path, ast.unparse(base))
    for module, original, local in sources.imports(path):
        if local == name and original and (home := sources.home_of(module, original)):
            yield from _lineage(sources, home, original)


def _assigned(statements: list[ast.stmt], name: str) -> ast.expr | None:
    for node in statements:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if name in map(ast.unparse, targets):
                return node.value
    return None
