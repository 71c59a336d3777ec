"""What every study plans from: a checked config, its measures and data sets, and the folders of the outputs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from exactcp_studies.planning import measures
from exactcp_studies.planning.availability import Availability
from exactcp_studies.planning.config import Config, refuse, schema_problems, unknown_keys
from exactcp_studies.planning.datasets import Datasets

LIB = Path(__file__).parents[2]
MEASURES_FOLDER = LIB / "exactcp" / "measures"


class Setup:
    """Raises `InvalidConfig` for a config that cannot be run. `root` is the Snakefile's folder."""

    availability: Availability  # known once the studies have named their downloads

    def __init__(self, config: Config, root: Path) -> None:
        self.config, self.root = config, root
        self.measure_types = measures.measure_types(MEASURES_FOLDER)
        refuse(self._problems_of_form())

        self.output_dir = Path(config["output_dir"]).expanduser()
        self.results, self.figures = str(self.output_dir / "results"), str(self.output_dir / "figures")
        self.datasets = Datasets(config, self.results)
        refuse(self.datasets.problems())

    def task_of(self, measure: str) -> str:
        """The task of an entry of the config's `measures`."""
        return self.measure_types[self.config["measures"][measure]["type"]].task

    def unknown_measures(self, names: Iterable[str], *path: str) -> Iterator[str]:
        return unknown_keys(names, self.config["measures"], path)

    def _problems_of_form(self) -> list[str]:
        problems = schema_problems(self.config, self.root / "workflow" / "schemas")
        if not any(problem.startswith("measures") for problem in problems):
            problems += measures.entry_problems(self.config["measures"], self.measure_types)
        if not problems and measures.library_is_installed():
            problems += measures.value_problems(self.config["measures"])
        return problems
