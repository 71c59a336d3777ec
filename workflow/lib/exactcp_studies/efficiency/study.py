"""Set sizes and interval widths on real tables, beside MAPIE's methods (docs/efficiency.md)."""

from collections.abc import Iterator
from typing import Any

from exactcp_studies.efficiency.catalogue import FEWEST_TEST_ROWS, TABLES, allows
from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Figure, Study, Table


class Efficiency(Study):
    title = "Set sizes on real tables"
    position = 15
    by_name_only = True
    exhibits = (
        Figure("efficiency", "Who wins where"),
        Table("efficiency_overall", "Size, coverage and time over all tables"),
        Table("efficiency_by_table", "Size, coverage and time for each table"),
    )

    @property
    def trials(self) -> str:
        return f"{self.folder}/trials.csv"

    @property
    def splits(self) -> dict[int, int]:
        """The number of splits, by the number of training rows."""
        return {size["n"]: size["splits"] for size in self.settings["sizes"]}

    def problems(self) -> Iterator[str]:
        unknown = list(unknown_keys(self.settings["tables"], TABLES, ("efficiency", "tables")))
        yield from unknown
        if len(self.splits) < len(self.settings["sizes"]):
            yield "efficiency.sizes: each n may be named once."
        if not unknown and not self.cells("ours"):
            yield f"efficiency.sizes: no table has {FEWEST_TEST_ROWS} rows left to test on. Choose a smaller n."

    def raw_results(self) -> list[str]:
        return [self.trials]

    def cell(self, side: str, table: str = "{table}", n: int | str = "{n}") -> str:
        """One side's trials on all the splits of a table at one size."""
        return f"{self.folder}/{side}/{table}_{n}.csv"

    def cells(self, side: str) -> list[str]:
        return [self.cell(side, table, n) for n in self.splits for table in self.settings["tables"] if allows(table, n)]

    def plan(self, wildcards: Any) -> dict[str, Any]:
        """For `params:`, the arguments of `data.draw_splits`."""
        n = int(wildcards.n)
        return {
            "table": wildcards.table,
            "n": n,
            "splits": self.splits[n],
            "seed": self.run.config["seed"],
            "n_test": self.settings["test_rows"],
        }
