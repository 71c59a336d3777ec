"""Columns of text, beside TF-IDF features made by hand (docs/efficiency.md)."""

from collections.abc import Iterator
from typing import Any

from exactcp_studies.efficiency.catalogue import FEWEST_TEST_ROWS, TEXT_TABLES, allows
from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Study, Table


class Text(Study):
    title = "Columns of text"
    position = 16
    by_name_only = True
    exhibits = (Table("text_by_table", "Sizes with the text, without it, and with TF-IDF features"),)

    @property
    def trials(self) -> str:
        return f"{self.folder}/trials.csv"

    @property
    def _cases(self) -> dict[str, dict[str, Any]]:
        return {case["table"]: case for case in self.settings["cases"]}

    def problems(self) -> Iterator[str]:
        yield from unknown_keys(self._cases, TEXT_TABLES, ("text", "cases"))
        if len(self._cases) < len(self.settings["cases"]):
            yield "text.cases: each table may be named once."
        for table, case in self._cases.items():
            if table in TEXT_TABLES and not allows(table, case["n"]):
                yield f"text.cases: {table} needs {FEWEST_TEST_ROWS} rows left to test on. Choose a smaller n."

    def raw_results(self) -> list[str]:
        return [self.trials]

    def cell(self, table: str = "{table}") -> str:
        return f"{self.folder}/tables/{table}.csv"

    def cells(self) -> list[str]:
        return [self.cell(table) for table in self._cases]

    def plan(self, wildcards: Any) -> dict[str, Any]:
        """For `params:`, the arguments of `efficiency.data.draw_splits`."""
        case = self._cases[wildcards.table]
        return {
            "table": case["table"],
            "n": case["n"],
            "splits": case["splits"],
            "seed": self.run.config["seed"],
            "n_test": case["test_rows"],
        }
