"""A run: a checked config, the studies that it sets up, and the code that each job depends on."""

import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from exactcp_studies.planning.availability import Availability, Download
from exactcp_studies.planning.config import Config, refuse
from exactcp_studies.planning.declaration import Study
from exactcp_studies.planning.setup import LIB, MEASURES_FOLDER, Setup
from exactcp_studies.planning.sources import Sources, checksum


class Run(Setup):
    """`wait_for_download(name)` is the checkpoint of that download."""

    def __init__(self, config: Config, root: Path, wait_for_download: Callable[[str], object]) -> None:
        super().__init__(config, root)
        self.sources = Sources(LIB)
        self.studies: dict[str, Any] = {name: kind(name, self) for name, kind in declared_studies().items()}
        refuse(problem for study in self.studies.values() for problem in study.problems())
        self.availability = Availability(self._downloads(), config["downloads"], self.results, wait_for_download)

    def code_files(self, script: str, measure: str | None = None) -> set[Path]:
        """A script and all that it imports. Given an entry of `measures`, the other measures are left out."""
        start = self.root / "workflow" / "scripts" / f"{script}.py"
        if measure is None:
            return self.sources.reached_from(start)
        own = self.measure_types[self.config["measures"][measure]["type"]].file
        choices = {MEASURES_FOLDER / "__init__.py", *(each.file for each in self.measure_types.values())}
        return self.sources.reached_from(start, choices) | self.sources.reached_from(own)

    def code(self, script: str) -> Callable[[Any], str]:
        """For `params:`, a checksum of the job's code. Snakemake does not follow imports, but heeds a new value."""
        return lambda wildcards: checksum(self.code_files(script, wildcards.get("measure")))

    def warn_of_omissions(self) -> None:
        """Say on the terminal which data sets the run went without."""
        foreseen = [warning for study in self.studies.values() for warning in study.warnings()]
        for warning in [*foreseen, *self.availability.warnings()]:
            print(f"\n{warning}", file=sys.stderr)

    def _downloads(self) -> Iterator[Download]:
        if self.datasets.on_mnist:
            yield Download("mnist", self.datasets.mnist_files(), self.datasets.on_mnist)
        for study in self.studies.values():
            yield from study.downloads()


def declared_studies() -> dict[str, type[Study]]:
    """Find the one `Study` in each folder's `study.py`, and return them in the report's order."""
    found = {}
    for path in LIB.glob("exactcp_studies/*/study.py"):
        module = import_module(f"exactcp_studies.{path.parent.name}.study")
        (found[path.parent.name],) = (each for each in Study.__subclasses__() if each.__module__ == module.__name__)
    return dict(sorted(found.items(), key=lambda item: (item[1].position, item[0])))
