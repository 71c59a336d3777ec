"""Copy a run into results/reference/ and figures/reference/, without anything that names its machine."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import yaml
from PIL import Image

from exactcp_studies.jobs import logger
from exactcp_studies.report.exhibits import Exhibit
from exactcp_studies.report.page import render
from exactcp_studies.storage import provenance_path

_FOLDERS = ("results", "figures")
# It is meant to be committed.
_MOST_MEGABYTES = 15


def keep_as_reference(
    output_dir: Path,
    exhibits: Sequence[Exhibit],
    claim_files: Sequence[str],
    raw_results: Iterable[str],
    missing: Mapping[str, str],
    config: Mapping[str, Any],
) -> None:
    """Replace the reference, but only with a complete new one."""
    if missing:
        raise ValueError(
            f"A reference run needs all its data, and this one lacks {', '.join(missing)}. "
            "Supply it, or leave it out of the config."
        )
    with TemporaryDirectory(dir=output_dir / "results", prefix=".partial-") as scratch:
        draft = Path(scratch)

        def copy(path: str | Path) -> str:
            return str(_copy(Path(path), draft / Path(path).relative_to(output_dir)))

        copies = [replace(each, files={kind: copy(path) for kind, path in each.files.items()}) for each in exhibits]
        for path in raw_results:
            # Those of a study that runs by name only may not be there.
            for stored in filter(Path.exists, [Path(path), provenance_path(path)]):
                copy(stored)
        portable = _without_folders({**config, "output_dir": "."})
        page = render(copies, [copy(path) for path in claim_files], {}, portable, reference=None)
        (draft / "results" / "report.html").write_text(page, encoding="utf-8")
        settings = yaml.safe_dump(portable, sort_keys=False, allow_unicode=True, default_flow_style=None)
        (draft / "results" / "config.yaml").write_text(settings, encoding="utf-8")

        megabytes = sum(path.stat().st_size for path in draft.rglob("*")) / 1e6
        if megabytes > _MOST_MEGABYTES:
            logger.warning("The reference takes %.1f MB, which is much to commit.", megabytes)
        for folder in _FOLDERS:
            target = output_dir / folder / "reference"
            if target.exists():
                shutil.rmtree(target)
            shutil.move(draft / folder, target)


def _copy(source: Path, target: Path) -> Path:
    """Copy a file, less the name of the host. No stored result holds a path."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.suffix == ".json":
        content = json.loads(source.read_text(encoding="utf-8"))
        content["provenance"].pop("host", None)
        target.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    elif source.suffix == ".csv":
        cells = pd.read_csv(source, dtype=str, keep_default_na=False)
        cells.drop(columns="host", errors="ignore").to_csv(target, index=False, lineterminator="\n")
    elif source.suffix == ".png":
        # With 256 colours, a figure looks the same and takes a third of the room.
        with Image.open(source) as figure:
            figure.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(target, optimize=True)
    else:
        shutil.copyfile(source, target)
    return target


def _without_folders(setting: Any) -> Any:
    """Cut every absolute path in a config down to its file name."""
    if isinstance(setting, Mapping):
        return {key: _without_folders(value) for key, value in setting.items()}
    if isinstance(setting, list):
        return [_without_folders(value) for value in setting]
    if isinstance(setting, str) and PurePath(setting).is_absolute():
        return PurePath(setting).name
    return setting
