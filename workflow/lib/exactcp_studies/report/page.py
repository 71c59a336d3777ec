"""Render a run as one HTML page that needs no other file."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import yaml
from docutils.core import publish_parts
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.image import imread, imsave

from exactcp_studies.claims import read_claims
from exactcp_studies.report.agreement import TOLERANCE, changed_settings, compare_tables
from exactcp_studies.report.exhibits import Exhibit
from exactcp_studies.storage import read_provenance
from exactcp_studies.tables import read_markdown


def render(
    exhibits: Sequence[Exhibit],
    claim_files: Sequence[str | Path],
    missing: Mapping[str, str],
    config: Mapping[str, Any],
    reference: Path | None,
) -> str:
    """Return the page. `reference` is the run to compare with, or None if this run is the reference."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(caption=_caption, data_uri=_data_uri, read_markdown=read_markdown)
    claims = [claim for path in claim_files for claim in read_claims(path)]
    # Figures first. A table without rows, as when MNIST is missing, has nothing to open with.
    leading = [each for each in exhibits if each.leads and ("png" in each.files or read_markdown(each.files["md"])[1])]
    leading.sort(key=lambda each: "png" not in each.files)
    rest = [each for each in exhibits if not each.leads]
    titles = {each.stage: each.stage_title for each in exhibits}
    return environment.get_template("page.html").render(
        claims=claims,
        leading=leading,
        verdicts=Counter(claim.verdict for claim in claims),
        missing=missing,
        stages=[(stage, title, [each for each in rest if each.stage == stage]) for stage, title in titles.items()],
        is_reference=reference is None,
        agreements=compare_tables(exhibits, reference) if reference else [],
        changed_settings=changed_settings(config, reference) if reference else [],
        tolerance=TOLERANCE,
        provenance=_provenance(claim_files, titles),
        config=yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True, default_flow_style=None),
    )


def _provenance(claim_files: Sequence[str | Path], titles: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Return a record for each study: that of its claims, or else that of a result in its folder."""
    records = {Path(path).parent.name: Path(path) for path in claim_files}
    for results in {path.parents[1] for path in records.values()}:
        for stage in titles:
            for path in sorted((results / stage).glob("*.provenance.json")):
                records.setdefault(stage, path)
    return {titles.get(stage, stage): read_provenance(path) for stage, path in records.items()}


def _caption(path: str) -> Markup:
    """Captions are the workflow's own text, and the only markup that is let through."""
    return Markup(publish_parts(Path(path).read_text(encoding="utf-8"), writer="html5")["body"])


def _data_uri(png_path: str) -> str:
    """Embed the same pixels as WebP, which takes less than half the bytes."""
    webp = BytesIO()
    imsave(webp, imread(png_path), format="webp", pil_kwargs={"lossless": True})
    return "data:image/webp;base64," + base64.b64encode(webp.getvalue()).decode()
