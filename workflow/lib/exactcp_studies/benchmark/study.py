"""Speed and memory beside scikit-learn and other conformal libraries (docs/performance.md)."""

from collections.abc import Iterator
from typing import Any

from exactcp_studies.efficiency.catalogue import TABLES
from exactcp_studies.efficiency.study import split_problems
from exactcp_studies.planning.declaration import Figure, Study, Table


class Benchmark(Study):
    title = "Benchmark"
    position = 90
    by_name_only = True
    has_claims = False
    exhibits = (
        Figure("benchmark_ratios", "Time against the baselines"),
        Table("benchmark", "Time against the baselines"),
        Table("benchmark_costs", "What each measure costs"),
        Figure("benchmark_growth", "How the costs grow"),
        Table("benchmark_memory", "Peak memory"),
        Table("benchmark_distortions", "Data that is hard on the shortcuts"),
        Table("benchmark_startup", "Imports and first calls"),
    )

    @property
    def parts(self) -> list[str]:
        """A job and a file for each, so that a failure loses only its own."""
        parts = [
            "large_tables",
            "answers",
            "workers",
            "default",
            "speed",
            "forests",
            "shapes",
            "groups",
            "command",
            "growth",
            "memory",
            "auto",
            "distortions",
            "startup",
        ]
        if "mnist" in self.run.datasets.names:
            parts += ["mnist", "mnist_forest"] if "forest" in self.settings["measures"] else ["mnist"]
        return parts

    def problems(self) -> Iterator[str]:
        return split_problems(self.settings["large_tables"], TABLES, ("benchmark", "large_tables"))

    def stored(self, part: str) -> str:
        return f"{self.folder}/{part}.csv"

    def raw_results(self) -> list[str]:
        return [self.stored(part) for part in self.parts]

    def mnist(self, wildcards: Any) -> list[str]:
        """MNIST, for the parts that use it, if the run has it."""
        wanted = wildcards.part in ("mnist", "mnist_forest", "memory") and "mnist" in self.run.datasets.names
        return [self.run.datasets.prepared("mnist")] if wanted and self.run.availability.has("mnist") else []

    def megabytes(self) -> int:
        """Room for four copies of the largest data."""
        examples = max(self.settings["largest_examples"], self.settings["file_examples"])
        return 4000 + examples * self.settings["features"] * 8 * 4 // 10**6
