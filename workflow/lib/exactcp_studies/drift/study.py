"""The drift monitor, run from a data set's training rows into its test rows (docs/configuration.md)."""

from collections.abc import Iterator
from typing import Any

from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Figure, Study


class Drift(Study):
    title = "Exchangeability"
    position = 40
    exhibits = (Figure("drift", "Evidence that the rows are not exchangeable"),)

    @property
    def streams(self) -> str:
        return f"{self.folder}/streams.csv"

    @property
    def sample(self) -> dict[str, int]:
        return {key: self.settings[key] for key in ("learnt_rows", "training_rows", "test_rows")}

    def datasets(self) -> list[str]:
        return [name for name in self.settings["datasets"] if name in self.run.datasets.names]

    def problems(self) -> Iterator[str]:
        measure = self.settings["measure"]
        yield from unknown_keys(self.settings["datasets"], self.run.datasets.entries, ["drift", "datasets"])
        yield from self.run.unknown_measures([measure], "drift", "measure")
        for name in self.datasets() if measure in self.run.config["measures"] else ():
            if (task := self.run.datasets.task(name)) != self.run.task_of(measure):
                yield f"drift.measure: {measure} is not for {task}, which {name} needs."

    def raw_results(self) -> list[str]:
        return [self.streams]

    def available_streams(self, wildcards: Any) -> list[str]:
        names = filter(self.run.availability.has, self.datasets())
        return [f"{self.folder}/{name}/{self.settings['measure']}.csv" for name in names]
