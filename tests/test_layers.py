"""The library's layers import only from those below, and the studies use only its public names and its hooks."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from exactcp_studies.planning.sources import Sources

LIB = Path(__file__).parents[1] / "workflow" / "lib"
SOURCES = Sources(LIB)
# From the lowest up. The parts of one layer do not import each other.
LAYERS = [
    ["_access", "_arrays", "_progress", "_recent", "_version"],
    ["_checks", "_files"],
    ["_jit"],
    ["_conformal"],
    ["_frames"],
    ["_search", "_ridge", "_forest", "_unwrap"],
    ["_density"],
    ["_choice", "_pilot"],
    ["measures", "_explain"],
    ["_estimators"],
    ["metrics"],
    ["plots"],
    ["_adaptive", "_drift", "_forecast", "_shift"],
    ["_evaluation"],
    ["_storage"],
    ["_tabular"],
    ["_findings"],
    ["_cli"],
    ["_hooks", "__init__", "__main__"],
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}


def part_of(path):
    package, part, *_ = path.relative_to(LIB).with_suffix("").parts
    assert package == "exactcp", f"The library imports {path}."
    return part


@pytest.mark.parametrize("part", sorted({part_of(path) for path in LIB.glob("exactcp/**/*.py")}))
def test_a_part_of_the_library_imports_only_from_below(part):
    upward = [
        (path.name, part_of(used))
        for path in LIB.glob("exactcp/**/*.py")
        if part_of(path) == part
        for used in SOURCES.uses(path)
        if part_of(used) != part and HEIGHT[part_of(used)] >= HEIGHT[part]
    ]
    assert part in HEIGHT
    assert not upward


def test_no_module_imports_itself_by_way_of_others():
    graph = {path: SOURCES.uses(path) - {path} for path in LIB.glob("exactcp*/**/*.py")}
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()


def test_the_studies_use_no_private_name_but_the_hooks():
    private = []
    for path in [*LIB.glob("exactcp_studies/**/*.py"), *LIB.parent.glob("scripts/*.py")]:
        for module, name, _ in SOURCES.imports(path):
            if module.partition(".")[0] == "exactcp" and module != "exactcp._hooks" and "._" in f"{module}.{name}":
                private.append((path.name, module, name))
        for node in ast.walk(SOURCES.tree(path)):
            if isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.startswith("__"):
                is_own = ast.unparse(node.value) == "self" or node.attr in ("_asdict", "_fields", "_replace")
                private += [] if is_own else [(path.name, ast.unparse(node))]
    assert not private


def private_members(package):
    """Return the private methods and attributes that a package's classes define."""
    names = set()
    for path in LIB.glob(f"exactcp/{package}/*.py"):
        for kind in (node for node in ast.walk(SOURCES.tree(path)) if isinstance(node, ast.ClassDef)):
            names |= {node.name for node in kind.body if isinstance(node, ast.FunctionDef)}
            names |= {node.target.id for node in kind.body if isinstance(node, ast.AnnAssign)}
    return {name for name in names if name.startswith("_") and not name.startswith("__")}


@pytest.mark.parametrize(
    ("package", "example"), [("_estimators", "_state"), ("_adaptive", "_present"), ("_drift", "_started")]
)
def test_no_other_package_reaches_past_the_fitted_object(package, example):
    # All three keep their state as `holding.py` of the estimators has it.
    private = private_members(package) - (set() if package == "_estimators" else {"_state"})
    reached = []
    for path in LIB.glob("exactcp/**/*.py"):
        for node in ast.walk(SOURCES.tree(path)) if part_of(path) != package else ():
            is_attribute = isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "super()")
            # As `getattr` and `vars` take it.
            is_text = package == "_estimators" and isinstance(node, ast.Constant) and node.value == "_state"
            if is_text or (is_attribute and node.attr in private):
                reached.append((part_of(path), path.name, ast.unparse(node)))
    assert example in private
    assert not reached
