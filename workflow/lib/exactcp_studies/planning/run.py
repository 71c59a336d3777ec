"""A run: a checked config, the studies that it sets up, and the code that each job depends on."""

import sys
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from exactcp_studies.planning import measures
from exactcp_studies.planning.availability import Availability, Download
from exactcp_studies.planning.config import Config, refuse, schema_problems, unknown_keys
from exactcp_studies.planning.datasets import Datasets
from exactcp_studies.planning.declaration import Study
from exactcp_studies.planning.sources import Sources, checksum

_STUDIES = Path(__file__).parents[1]


class Run:
    """Raises `InvalidConfig` for a config that cannot be run.

    `root` is the Snakefile's folder. `wait_for_download(name)` is the checkpoint of that download.
    """

    def __init__(self, config: Config, root: Path, wait_for_download: Callable[[str], object]) -> None:
        self.config, self.root = config, root
        self.sources = Sources(_STUDIES.parent)
        self.measure_types = measures.measure_types(self.sources)
        refuse(self._problems_of_form())

        self.output_dir = Path(config["output_dir"]).expanduser()
        self.results, self.figures = str(self.output_dir / "results"), str(self.output_dir / "figures")
        self.datasets = Datasets(config, self.results)
        refuse(self.datasets.problems())

        self.studies: dict[str, Any] = {name: kind(name, self) for name, kind in declared_studies().items()}
        refuse(problem for study in self.studies.values() for problem in study.problems())
        self.availability = Availability(self._downloads(), config["downloads"], self.results, wait_for_download)

    def task_of(self, measure: str) -> str:
        """The task of an entry of the config's `measures`."""
        return self.measure_types[self.config["measures"][measure]["type"]].task

    def unknown_measures(self, names: Iterable[str], *path: str) -> Iterator[str]:
        return unknown_keys(names, self.config["measures"], path)

    def code_files(self, script: str, measure: str | None = None) -> set[Path]:
        """A script and all that it imports. Given an entry of `measures`, the other measures are left out."""
        start = self.root / "workflow" / "scripts" / f"{script}.py"
        if measure is None:
            return self.sources.reached_from(start)
        own = self.measure_types[self.config["measures"][measure]["type"]].file
        choices = {self.sources.file_of(measures.REGISTRY), *(each.file for each in self.measure_types.values())}
        return self.sources.reached_from(start, set(filter(None, choices))) | self.sources.reached_from(own)

    def code(self, script: str) -> Callable[[Any], str]:
        """For `params:`, a checksum of the job's code. Snakemake does not follow imports, but heeds a new value."""
        return lambda wildcards: checksum(self.code_files(script, wildcards.get("measure")))

    def warn_of_omissions(self) -> None:
        """Say on the terminal which data sets the run went without."""
        foreseen = [warning for study in self.studies.values() for warning in study.warnings()]
        for warning in [*foreseen, *self.availability.warnings()]:
            print(f"\n{warning}", file=sys.stderr)

    def _problems_of_form(self) -> list[str]:
        problems = schema_problems(self.config, self.root / "workflow" / "schemas")
        if not any(problem.startswith("measures") for problem in problems):
            problems += measures.entry_problems(self.config["measures"], self.measure_types)
        if not problems and measures.library_is_installed():
            problems += measures.value_problems(self.config["measures"])
        return problems

    def _downloads(self) -> Iterator[Download]:
        if self.datasets.on_mnist:
            yield Download("mnist", self.datasets.mnist_files(), self.datasets.on_mnist)
        for study in self.studies.values():
            yield from study.downloads()


def declared_studies() -> dict[str, type[Study]]:
    """Find the one `Study` in each folder's `study.py`, and return them in the report's order."""
    found = {}
    for path in _STUDIES.glob("*/study.py"):
        module = import_module(f"exactcp_studies.{path.parent.name}.study")
        (found[path.parent.name],) = (each for each in Study.__subclasses__() if each.__module__ == module.__name__)
    return dict(sorted(found.items(), key=lambda item: (item[1].position, item[0])))
