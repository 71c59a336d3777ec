"""What a study declares. Each folder of `exactcp_studies` with a `study.py` is a study, under the folder's name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import PurePosixPath
from typing import Any, ClassVar

from snakemake.io import report

from exactcp_studies.labels import dataset_label
from exactcp_studies.planning.availability import Download
from exactcp_studies.planning.setup import Setup


@dataclass(frozen=True)
class Figure:
    """`name` is the path under figures/, without a suffix. With `{dataset}` in it, there is one for each data set."""

    name: str
    title: str
    _: KW_ONLY
    caption: str = ""  # a file of workflow/report/, without its suffix; the last part of `name` by default
    leads: bool = False  # whether the report shows it before the claims


@dataclass(frozen=True)
class Table(Figure):
    """Its `deterministic` columns are compared with the reference run's, in rows that agree in `keys`."""

    keys: Sequence[str] = ()
    deterministic: Sequence[str] = ()


class Study:
    """A study's place in the report, its exhibits, and the plan of its jobs.

    Its rules are in `workflow/rules/NAME.smk`, and its target has its name.
    """

    title: ClassVar[str]
    position: ClassVar[int]  # the report lists the studies in this order
    exhibits: ClassVar[Sequence[Figure]]
    has_claims: ClassVar[bool] = True
    # Such a study is no part of the default run. The report shows it once its files are there.
    by_name_only: ClassVar[bool] = False

    def __init__(self, name: str, run: Setup) -> None:
        self.name, self.run = name, run
        self.settings: dict[str, Any] = run.config.get(name, {})
        self.folder = f"{run.results}/{name}"
        self.claims = f"{self.folder}/claims.json"

    def problems(self) -> Iterable[str]:
        """What is wrong with the config, beyond what the schema can see."""
        return ()

    def warnings(self) -> Iterable[str]:
        """What the run leaves out, as far as that is known before it starts."""
        return ()

    def downloads(self) -> Iterable[Download]:
        return ()

    def datasets(self) -> Sequence[str]:
        """The values of `{dataset}` in the names of exhibits."""
        return ()

    def raw_results(self) -> Sequence[str]:
        """Small files that are worth keeping with the reference run."""
        return ()

    def outputs(self, name: str) -> dict[str, str]:
        """For `output:`, the files of an exhibit: `png` and `pdf`, or `csv` and `md`."""
        (exhibit,) = (each for each in self.exhibits if each.name == name)
        files = self._files(exhibit)
        shown = next(iter(files))
        labels = {"Result": exhibit.title}
        return files | {shown: report(files[shown], self._caption(exhibit), self.name.capitalize(), labels=labels)}

    def files(self, name: str) -> list[str]:
        """The same as a list, for a rule that makes several exhibits."""
        return list(self.outputs(name).values())

    def targets(self) -> list[Callable[[Any], list[str]]]:
        """For `input:`, all that the study makes. Each exhibit waits for its own download alone."""

        def once_available(files: Iterable[str], dataset: str) -> Callable[[Any], list[str]]:
            return lambda wildcards: list(files) if self.run.availability.has(dataset) else []

        exhibits = [once_available(self._files(each, dataset).values(), dataset) for each, dataset in self._instances()]
        return [*exhibits, once_available(self.claim_files(), "")]

    def claim_files(self) -> list[str]:
        return [self.claims] if self.has_claims else []

    def described_exhibits(self) -> list[dict[str, Any]]:
        """The fields of a `report.exhibits.Exhibit` for each exhibit and data set."""
        return [
            {
                **vars(exhibit),
                "name": exhibit.name.format(dataset=dataset),
                "title": exhibit.title.format(dataset=dataset_label(dataset)),
                "stage": self.name,
                "stage_title": self.title,
                "caption": self._caption(exhibit),
                "files": self._files(exhibit, dataset),
                "download_record": self.run.availability.records(dataset),
            }
            for exhibit, dataset in self._instances()
        ]

    def _instances(self) -> Iterator[tuple[Figure, str]]:
        for exhibit in self.exhibits:
            for dataset in self.datasets() if "{dataset}" in exhibit.name else [""]:
                yield exhibit, dataset

    def _files(self, exhibit: Figure, dataset: str = "{dataset}") -> dict[str, str]:
        name = exhibit.name.format(dataset=dataset)
        if isinstance(exhibit, Table):
            return {kind: f"{self.run.results}/tables/{name}.{kind}" for kind in ("csv", "md")}
        return {kind: f"{self.run.figures}/{name}.{kind}" for kind in ("png", "pdf")}

    def _caption(self, exhibit: Figure) -> str:
        return str(self.run.root / "workflow" / "report" / f"{exhibit.caption or PurePosixPath(exhibit.name).name}.rst")
