"""Which data sets are downloaded, and whether each could be had. A `download` job leaves a record of that."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from exactcp_studies.downloads import RemoteFile, within_reach


@dataclass(frozen=True)
class Download:
    name: str
    files: Sequence[RemoteFile]
    datasets: Sequence[str]  # those that are made from it


class Availability:
    """`wait_for(name)` is Snakemake's checkpoint: it returns only once that download has been tried."""

    def __init__(
        self,
        downloads: Iterable[Download],
        settings: Mapping[str, Any],
        results: str,
        wait_for: Callable[[str], object],
    ) -> None:
        self._downloads = {name: each for each in downloads for name in (each.name, *each.datasets)}
        self._settings, self._results, self._wait_for = settings, results, wait_for
        # Snakemake has left it again by the time the last warning is printed.
        self._working_directory = Path.cwd()
        self._attempts: dict[str, int] = {}

    def records(self, *datasets: str) -> list[str]:
        """The records of these data sets. One that needs no download has none."""
        names = dict.fromkeys(self._downloads[name].name for name in datasets if name in self._downloads)
        return [f"{self._results}/downloads/{name}.json" for name in names]

    def all_records(self) -> list[str]:
        return self.records(*self._downloads)

    def files(self, dataset: str) -> list[dict[str, Any]]:
        return [asdict(file) for file in self._downloads[dataset].files] if dataset in self._downloads else []

    def checksums(self, dataset: str) -> list[str | None]:
        return [file["sha256"] for file in self.files(dataset)]

    def has(self, dataset: str) -> bool:
        """Whether a data set can be used. For input functions alone, since it waits for the download."""
        if dataset in self._downloads:
            self._wait_for(self._downloads[dataset].name)
        return not self._last(dataset)["missing"]

    def attempt(self, name: str, may_probe: bool) -> int:
        """A number that rises, and so reruns a failed download, once another try could end differently."""
        if name not in self._attempts:
            last = self._last(name)
            self._attempts[name] = last["attempt"] + bool(last["missing"] and may_probe and self._is_worth_trying(name))
        return self._attempts[name]

    def warnings(self) -> Iterator[str]:
        """A line for each download that this run needed and did not get."""
        for name, attempt in self._attempts.items():
            last = self._last(name)
            if last["missing"] and last["attempt"] == attempt:
                yield f"NOT RUN: {name}. {last['missing']}"

    def _is_worth_trying(self, name: str) -> bool:
        files = self._downloads[name].files
        return self._settings["required"] or all(within_reach(file, self._settings["timeout"]) for file in files)

    def _last(self, dataset: str) -> dict[str, Any]:
        path = self._working_directory.joinpath(*self.records(dataset))
        return json.loads(path.read_text("utf-8")) if path.is_file() else {"missing": None, "attempt": 0}
