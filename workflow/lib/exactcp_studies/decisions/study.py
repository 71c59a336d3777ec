"""Probabilities beside a calibrated forest, and the drift monitor beside crepes' martingales (docs/decisions.md)."""

from collections.abc import Iterator
from typing import Any

from exactcp_studies.efficiency.catalogue import FEWEST_TEST_ROWS, TABLES, allows
from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Study, Table


class Decisions(Study):
    title = "Probabilities and drift"
    position = 17
    has_claims = False
    by_name_only = True
    exhibits = (
        Table("decisions_brier", "The Brier score of the probabilities"),
        Table("decisions_delay", "Changed rows until the drift monitor's alarm"),
    )

    def problems(self) -> Iterator[str]:
        with_classes = {name: source for name, source in TABLES.items() if source.task == "classification"}
        unknown = list(unknown_keys(self.settings["tables"], with_classes, ("decisions", "tables")))
        yield from unknown
        if not unknown and not self.plans():
            yield f"decisions.sizes: no table has {FEWEST_TEST_ROWS} rows left to test on. Choose a smaller n."

    def plans(self) -> list[dict[str, Any]]:
        """For `params:`, the arguments of `efficiency.data.draw_splits` for each table and size."""
        return [
            {"table": table, **size, "seed": self.run.config["seed"], "n_test": self.settings["test_rows"]}
            for size in self.settings["sizes"]
            for table in self.settings["tables"]
            if allows(table, size["n"])
        ]
