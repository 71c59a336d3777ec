"""Interval widths on the benchmark of CLEAR, beside its published results (docs/efficiency.md)."""

from collections.abc import Iterator

from exactcp_studies.clear.catalogue import CHECKSUMS, FILES, PUBLISHED
from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Figure, Study, Table


class Clear(Study):
    title = "Interval widths beside CLEAR"
    position = 16
    by_name_only = True
    exhibits = (
        Figure("clear", "Our width over the published one"),
        Table("clear_by_table", "Width, coverage and time for each table"),
    )
    published = str(PUBLISHED)

    @property
    def trials(self) -> str:
        return f"{self.folder}/trials.csv"

    def problems(self) -> Iterator[str]:
        return unknown_keys(self.settings["tables"], CHECKSUMS, ("clear", "tables"))

    def raw_results(self) -> list[str]:
        return [self.trials]

    def data(self) -> list[str]:
        return [f"{self.folder}/data/{{table}}/{name}" for name in FILES]

    def cell(self, table: str = "{table}") -> str:
        return f"{self.folder}/ours/{table}.csv"

    def cells(self) -> list[str]:
        return [self.cell(table) for table in self.settings["tables"]]
