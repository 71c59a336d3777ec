"""Whole predictive distributions, beside the published CRPS of foundation models (docs/efficiency.md)."""

from collections.abc import Iterator

from exactcp_studies.crps.catalogue import PUBLISHED, SOURCES, allows
from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Figure, Study, Table


class Crps(Study):
    title = "Distributions beside foundation models"
    position = 16
    by_name_only = True
    exhibits = (
        Figure("crps", "Our CRPS over the best published one"),
        Table("crps_by_table", "CRPS for each table, and the check of the splits"),
    )
    published = str(PUBLISHED)

    @property
    def trials(self) -> str:
        return f"{self.folder}/trials.csv"

    @property
    def data(self) -> str:
        return f"{self.folder}/data/{{table}}.csv"

    def problems(self) -> Iterator[str]:
        yield from unknown_keys(self.settings["tables"], SOURCES, ("crps", "tables"))
        if not self.cells():
            yield "crps.rows: no table that is named has so many rows. Add the smaller size, or another table."

    def raw_results(self) -> list[str]:
        return [self.trials]

    def cell(self, table: str = "{table}", rows: int | str = "{rows}") -> str:
        return f"{self.folder}/ours/{table}_{rows}.csv"

    def cells(self) -> list[str]:
        tables, sizes = self.settings["tables"], self.settings["rows"]
        return [self.cell(table, int(rows)) for rows in sizes for table in tables if allows(table, rows)]
