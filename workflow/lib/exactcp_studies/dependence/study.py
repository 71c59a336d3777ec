"""Coverage and width on repeats, over time and under shift, beside published results and MAPIE (docs/dependence.md)."""

from collections.abc import Iterator
from typing import Any

from exactcp_studies.dependence.catalogue import ELEC2, REPEATS, SERIES
from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Figure, Study, Table


class Dependence(Study):
    title = "Repeats, time and shift"
    position = 17
    by_name_only = True
    exhibits = (
        Figure("dependence", "Coverage and size beside the best peer"),
        Table("dependence_published", "The airfoil and ELEC2 studies, as published and as run here"),
        Table("dependence_series", "Each series, beside MAPIE's ACI and EnbPI"),
        Table("dependence_repeats", "Rows of new clusters, beside MAPIE's grouped CV+"),
        Table("dependence_steps", "The cost of a step in a stream"),
    )

    @property
    def results(self) -> str:
        return f"{self.folder}/results.csv"

    @property
    def elec2(self) -> str:
        return f"{self.folder}/data/elec.csv"

    @property
    def airfoil(self) -> str:
        return f"{self.folder}/airfoil.csv"

    @property
    def steps(self) -> str:
        return f"{self.folder}/steps.csv"

    def problems(self) -> Iterator[str]:
        yield from unknown_keys(self.settings["series"]["tables"], [ELEC2, *SERIES], ("dependence", "series", "tables"))
        yield from unknown_keys(self.settings["repeats"]["tables"], REPEATS, ("dependence", "repeats", "tables"))
        if any(size["n"] < size["steps"] + 20 for size in self.settings["steps"]):
            yield "dependence.steps: each n must exceed its steps by at least 20."

    def raw_results(self) -> list[str]:
        return [self.results]

    def settings_of_part(self, wildcards: Any) -> dict[str, Any]:
        return {name: value for name, value in self.settings[wildcards.part].items() if name != "tables"}

    def data(self, wildcards: Any) -> list[str]:
        return [self.elec2] * (wildcards.table == ELEC2)

    def cell(self, part: str, side: str, table: str = "{table}") -> str:
        """The results of one side, "ours" or "peers", on one table of the part "series" or "repeats"."""
        return f"{self.folder}/{part}/{side}/{table}.csv"

    def cells(self) -> list[str]:
        tables = [(part, table) for part in ("series", "repeats") for table in self.settings[part]["tables"]]
        return [self.airfoil, *(self.cell(part, side, table) for part, table in tables for side in ("ours", "peers"))]
