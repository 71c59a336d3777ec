"""Set sizes and interval widths on real tables, beside MAPIE's methods and LightGBM (docs/efficiency.md)."""

from collections.abc import Iterator
from typing import Any

from exactcp_studies.efficiency.catalogue import FEWEST_TEST_ROWS, TABLES, Source, allows
from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Figure, Study, Table


def split_problems(settings: dict[str, Any], known: dict[str, Source], path: tuple[str, ...]) -> Iterator[str]:
    """Check the `tables` and `sizes` of the config's block at this path."""
    sizes, key = [size["n"] for size in settings["sizes"]], ".".join([*path, "sizes"])
    unknown = list(unknown_keys(settings["tables"], known, (*path, "tables")))
    yield from unknown
    if len(set(sizes)) < len(sizes):
        yield f"{key}: each n may be named once."
    if not unknown and not any(allows(table, n) for table in settings["tables"] for n in sizes):
        yield f"{key}: no table has {FEWEST_TEST_ROWS} rows left to test on. Choose a smaller n."


class Efficiency(Study):
    title = "Set sizes on real tables"
    position = 15
    by_name_only = True
    exhibits = (
        Figure("efficiency", "Who wins where"),
        Table("efficiency_overall", "Size, coverage and time over all tables"),
        Table("efficiency_by_table", "Size, coverage and time for each table"),
        Figure("efficiency_large", "Who wins where on large tables"),
        Table("efficiency_large_by_table", "Size, coverage and time for each large table"),
    )

    def trials(self, part: str) -> str:
        return f"{self.folder}/{'large_' * (part == 'large')}trials.csv"

    def _settings(self, part: str) -> dict[str, Any]:
        return self.settings["large"] if part == "large" else self.settings

    def _splits(self, part: str) -> dict[int, int]:
        """The number of splits, by the number of training rows."""
        return {size["n"]: size["splits"] for size in self._settings(part)["sizes"]}

    def problems(self) -> Iterator[str]:
        yield from split_problems(self.settings, TABLES, ("efficiency",))
        yield from split_problems(self.settings["large"], TABLES, ("efficiency", "large"))

    def raw_results(self) -> list[str]:
        return [self.trials("small"), self.trials("large")]

    def cell(self, side: str, part: str = "{part}", table: str = "{table}", n: int | str = "{n}") -> str:
        """One side's trials on all the splits of a table at one size. The part is "small" or "large"."""
        return f"{self.folder}/{part}/{side}/{table}_{n}.csv"

    def cells(self, side: str, part: str) -> list[str]:
        tables = self._settings(part)["tables"]
        return [self.cell(side, part, table, n) for n in self._splits(part) for table in tables if allows(table, n)]

    def plan(self, wildcards: Any) -> dict[str, Any]:
        """For `params:`, the arguments of `data.draw_splits`."""
        n = int(wildcards.n)
        return {
            "table": wildcards.table,
            "n": n,
            "splits": self._splits(wildcards.part)[n],
            "seed": self.run.config["seed"],
            "n_test": self._settings(wildcards.part)["test_rows"],
        }
