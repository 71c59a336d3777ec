"""Selection, probabilities and the drift monitor, each beside its peers (docs/decisions.md)."""

from collections.abc import Iterator
from typing import Any

from exactcp_studies.efficiency.catalogue import TABLES, allows
from exactcp_studies.efficiency.study import split_problems
from exactcp_studies.planning.declaration import Study, Table


class Decisions(Study):
    title = "Selection, probabilities and drift"
    position = 17
    by_name_only = True
    exhibits = (
        Table("decisions_selection", "The wanted rows that a selection finds, and its share of false ones"),
        Table("decisions_brier", "The Brier score of the probabilities"),
        Table("decisions_delay", "Changed rows until the drift monitor's alarm"),
    )

    @property
    def trials(self) -> str:
        return f"{self.folder}/selection_trials.csv"

    def raw_results(self) -> list[str]:
        return [self.trials]

    def problems(self) -> Iterator[str]:
        with_classes = {name: source for name, source in TABLES.items() if source.task == "classification"}
        yield from split_problems(self.settings, with_classes, ("decisions",))
        yield from split_problems(self.settings["selection"], TABLES, ("decisions", "selection"))

    def plans(self, settings: dict[str, Any]) -> list[dict[str, Any]]:
        """For `params:`, the arguments of `efficiency.data.draw_splits` for each table and size."""
        return [
            {"table": table, **size, "seed": self.run.config["seed"], "n_test": settings["test_rows"]}
            for size in settings["sizes"]
            for table in settings["tables"]
            if allows(table, size["n"])
        ]

    def cell(self, table: str = "{table}", n: int | str = "{n}") -> str:
        """The trials of selection on all the splits of a table at one size."""
        return f"{self.folder}/selection/{table}_{n}.csv"

    def cells(self) -> dict[str, dict[str, Any]]:
        """The plan of each."""
        return {self.cell(plan["table"], plan["n"]): plan for plan in self.plans(self.settings["selection"])}

    def plan(self, wildcards: Any) -> dict[str, Any]:
        return self.cells()[self.cell(wildcards.table, wildcards.n)]
