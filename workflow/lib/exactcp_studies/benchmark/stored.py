"""The benchmark's stored parts, put together so that each thing timed once serves every table that needs it."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

_TIMED = ("large_tables", "answers", "workers", "default", "speed", "forests", "shapes", "groups", "command", "mnist")
_CASE = ["data", "measure", "examples", "test_rows", "threads"]


@dataclass(frozen=True)
class Stored:
    parts: Mapping[str, pd.DataFrame]

    def times(self) -> pd.DataFrame:
        """A row for each turn of each side. A time that was stored without a round is a single timing."""
        tables = self._found(*_TIMED)
        for forest in self._found("mnist_forest"):
            sides = {f"{work}_seconds": work for work in ("fit", "predict", "plain_fit")}
            tables.append(forest.rename(columns=sides).melt(_CASE, list(sides.values()), "work", "seconds"))
        columns = [*_CASE, "work", "round", "seconds", "cpu_seconds"]
        return pd.concat(tables, ignore_index=True).reindex(columns=columns).fillna({"round": 0})

    def memory(self) -> pd.DataFrame:
        return pd.concat(self._found("memory", "mnist_forest", "auto"), ignore_index=True)[self.parts["memory"].columns]

    def growth(self) -> pd.DataFrame:
        """The sweeps, and the part `speed` as one more point of the sweep of examples."""
        sweeps, speed = self.parts["growth"], self.parts["speed"]
        speed = speed[(speed["data"] == "synthetic") & speed["measure"].isin(sweeps["measure"])]
        medians = speed.pivot_table("seconds", ["measure", "examples", "test_rows"], "work", aggfunc="median")
        points = medians[["fit", "predict"]].add_suffix("_seconds").reset_index().assign(varied="examples")
        return pd.concat([sweeps, points], ignore_index=True)

    def _found(self, *names: str) -> list[pd.DataFrame]:
        return [self.parts[name] for name in names if name in self.parts and not self.parts[name].empty]
