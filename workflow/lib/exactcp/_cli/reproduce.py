"""`exactcp reproduce`: Snakemake on the workflow that came with the package."""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

_PACKAGE = Path(__file__).resolve().parents[1]
_NO_WORKFLOW = (
    "exactcp: error: `reproduce` needs the workflow, which exactcp-core leaves out. Run `pip uninstall exactcp-core`, "
    "then install exactcp: `pip install .` at the top of a clone, or the same git URL without `#subdirectory=...`."
)


def workflow_root() -> Path:
    """Return the folder of the Snakefile: inside an installed wheel, or the top of a checkout."""
    bundle = _PACKAGE / "_bundle"
    return bundle if bundle.is_dir() else _PACKAGE.parents[2]


def snakemake_arguments(preset: str | None, slurm: bool, others: Sequence[str]) -> list[str]:
    """Return Snakemake's arguments, with the user's `others` last and in their order."""
    root = workflow_root()
    ours, others = [], list(others)
    if preset:
        preset_file = str(root / "workflow" / "presets" / f"{preset}.yaml")
        # Snakemake heeds only the last --configfile, so the preset goes first in the user's own list.
        for position, argument in reversed(list(enumerate(others))):
            option, _, value = argument.partition("=")
            if option in ("--configfile", "--configfiles"):
                others[position : position + 1] = [option, preset_file, value] if value else [option, preset_file]
                break
        else:
            ours += ["--configfile", preset_file]
    if slurm:
        ours += ["--profile", str(root / "workflow" / "profiles" / "slurm")]
    # An option of one value comes last, so that a target after it is not taken for a config file.
    return [*ours, "--snakefile", str(root / "Snakefile"), *others]


def reproduce(preset: str | None, slurm: bool, others: Sequence[str]) -> NoReturn:
    """Become Snakemake, so that signals and the exit status are its own."""
    if not (workflow_root() / "Snakefile").is_file() or find_spec("snakemake") is None:
        sys.exit(_NO_WORKFLOW)
    # -P keeps the user's own files in this directory from shadowing modules.
    command = [sys.executable, "-P", "-m", "snakemake", *snakemake_arguments(preset, slurm, others)]
    os.execv(sys.executable, command)
