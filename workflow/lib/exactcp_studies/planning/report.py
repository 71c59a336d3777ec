"""What the report and the reference copy draw on: every study, without being told of any."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from exactcp_studies.planning.run import Run


class Report:
    """`asked` has the targets that were named on the command line."""

    def __init__(self, run: Run, asked: Collection[str]) -> None:
        studies = list(run.studies.values())
        # As a standing input, a study that runs by name only would rerun whenever it was out of date.
        self._required = [study for study in studies if not study.by_name_only or study.name in asked]
        self._optional = [study for study in studies if study not in self._required]
        self.page = f"{run.results}/report.html"
        self.claims_table = {kind: f"{run.results}/tables/claims.{kind}" for kind in ("csv", "md")}
        self.reference = run.root / "results" / "reference"
        self.exhibits = [exhibit for study in studies for exhibit in study.described_exhibits()]
        self.claim_files = [path for study in studies for path in study.claim_files()]
        self.raw_results = [path for study in studies for path in study.raw_results()]
        self.captions = sorted({exhibit["caption"] for exhibit in self.exhibits})

    def required_claims(self) -> list[str]:
        return [path for study in self._required for path in study.claim_files()]

    def targets(self) -> list[Callable[[Any], list[str]]]:
        return [target for study in self._required for target in study.targets()]

    def optional_files(self, wildcards: Any) -> dict[str, float]:
        """For `params:`, when each file that is used if it is there last changed. Inputs need no such watch."""
        paths = list(self.reference.glob("tables/*.csv"))
        for study in self._optional:
            paths += map(Path, study.claim_files())
            paths += [Path(path) for exhibit in study.described_exhibits() for path in exhibit["files"].values()]
        return {str(path): path.stat().st_mtime for path in sorted(paths) if path.exists()}
