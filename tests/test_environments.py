"""The conda environments, pyproject.toml and uv.lock name the same packages at the same versions."""

import ast
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

import exactcp

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
CORE = tomllib.loads((ROOT / "workflow/lib/pyproject.toml").read_text("utf-8"))["project"]
LOCK = tomllib.loads((ROOT / "uv.lock").read_text("utf-8"))["package"]
EXTRAS_OF = {"exactcp.yaml": [], "benchmark.yaml": ["peers"]}
# Modules that are not named as their package, or that belong to another package's interface.
PROVIDED_BY = {
    "cycler": "matplotlib",
    "faiss": "faiss-cpu",
    "llvmlite": "numba",
    "markupsafe": "jinja2",
    "online_cp": "online-cp",
    "python_calamine": "python-calamine",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "sklearnex": "scikit-learn-intelex",
    "umap": "umap-learn",
    "yaml": "pyyaml",
}


def read_environment(name):
    """Return the environment's Python version and its pinned requirements, under their PyPI names."""
    environment = yaml.safe_load((ROOT / "envs" / name).read_text("utf-8"))
    assert environment["channels"] == ["conda-forge"]
    python, *from_conda, pip, from_pip = environment["dependencies"]
    assert pip == "pip"
    pins = [pin.replace("-base=", "=").replace("=", "==") for pin in from_conda] + from_pip["pip"]
    return python.removeprefix("python="), {Requirement(pin).name: Requirement(pin) for pin in pins}


def locked_version(name, python):
    platform = {"python_full_version": f"{python}.0", "sys_platform": "linux"}
    (version,) = (
        package["version"]
        for package in LOCK
        if package["name"] == name
        and any(Marker(marker).evaluate(platform) for marker in package.get("resolution-markers", ["os_name != ''"]))
    )
    return version


def declared(extras):
    optional = [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
    return [Requirement(line) for line in PROJECT["dependencies"] + optional]


def test_every_environment_is_checked():
    assert {path.name for path in (ROOT / "envs").iterdir()} == EXTRAS_OF.keys()


@pytest.mark.parametrize("name", EXTRAS_OF)
def test_environment_pins_the_locked_versions(name):
    python, pins = read_environment(name)
    assert {package: str(pin.specifier) for package, pin in pins.items()} == {
        package: f"=={locked_version(package, python)}" for package in pins
    }


@pytest.mark.parametrize("name", EXTRAS_OF)
def test_environment_meets_the_projects_requirements(name):
    python, pins = read_environment(name)
    for requirement in declared(EXTRAS_OF[name]):
        assert requirement.name in pins
        assert pins[requirement.name].extras == requirement.extras
        assert locked_version(requirement.name, python) in requirement.specifier


def test_lock_was_made_from_these_requirements():
    (project,) = (package for package in LOCK if package["name"] == "exactcp")
    locked = {
        (entry["name"], frozenset(entry.get("extras", [])), SpecifierSet(entry.get("specifier", "")))
        for entry in project["metadata"]["requires-dist"]
    }
    requirements = declared(PROJECT["optional-dependencies"])
    assert locked == {(each.name, frozenset(each.extras), each.specifier) for each in requirements}


def imported_modules(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.slow
def test_everything_imported_is_required():
    """Under --sdm conda the host's packages are a fallback, so a run would not show one that is missing."""
    required = {requirement.name for requirement in declared(["peers"])}
    outside = set(imported_modules("workflow")) - sys.stdlib_module_names - {"exactcp", "exactcp_studies"}
    assert {PROVIDED_BY.get(module, module) for module in outside} <= required


@pytest.mark.slow
def test_the_light_distribution_requires_just_what_the_library_imports():
    outside = set(imported_modules("workflow/lib/exactcp")) - sys.stdlib_module_names - {"exactcp"}
    assert {PROVIDED_BY.get(module, module) for module in outside} == {
        Requirement(line).name for line in CORE["dependencies"]
    }
    assert set(CORE["dependencies"]) <= set(PROJECT["dependencies"])
    assert CORE["optional-dependencies"].items() <= PROJECT["optional-dependencies"].items()
    assert all(CORE[key] == PROJECT[key] for key in ("requires-python", "scripts", "license"))
    assert (ROOT / "workflow/lib/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_all_name_one_version():
    assert CORE["version"] == PROJECT["version"] == exactcp.__version__
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == PROJECT["version"]
