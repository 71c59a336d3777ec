"""Standard CP, optimized CP and ICP against the clock: Figures 1, 2, 3 and 5 (docs/timing.md)."""

from collections.abc import Iterator
from typing import Any

from exactcp_studies.planning.declaration import Figure, Study, Table


class Timing(Study):
    title = "Time against training size"
    position = 20
    exhibits = (
        Figure("fig1_prediction_time", "Figure 1: time to predict a point", leads=True),
        Figure("fig2_training_time", "Figure 2: time to train"),
        Figure("fig3_regression_time", "Figure 3: regression"),
        Figure("fig5_simplified_knn", "Figure 5: simplified k-NN and k-NN"),
        Table("headline_times", "Time for a point, beside the paper's"),
        Table("parallel", "One thread against all cores"),
        Table("estimate_check", "Estimates against measurements"),
    )

    @property
    def parallel(self) -> dict[str, Any]:
        return self.run.config["parallel"]

    @property
    def cells(self) -> str:
        return f"{self.folder}/cells.csv"

    def problems(self) -> Iterator[str]:
        for section, key in [("timing", "measures"), ("parallel", "measures"), ("parallel", "large_measures")]:
            yield from self.run.unknown_measures(self.run.config[section][key], section, key)

    def raw_results(self) -> list[str]:
        return [self.cells]

    def runs(self) -> list[str]:
        repetitions = range(self.settings["repetitions"])
        return [f"{self.folder}/runs/{name}/{each}.csv" for name in self.settings["measures"] for each in repetitions]

    def parallel_runs(self) -> list[str]:
        return [f"{self.folder}/parallel/{scale}.csv" for scale in ("small", "large") if self.parallel_measures(scale)]

    def parallel_measures(self, scale: str) -> dict[str, dict[str, Any]]:
        names = self.parallel["measures" if scale == "small" else "large_measures"]
        return {name: self.run.config["measures"][name] for name in names}

    def first_of_type(self, kind: str) -> list[str]:
        """The first timed measure of a type, if there is one. The figures add our forests to the paper's panels."""
        return [name for name in self.settings["measures"] if self.run.config["measures"][name]["type"] == kind][:1]

    def scale(self, wildcards: Any) -> dict[str, Any]:
        """What a job of the parallel table runs."""
        if wildcards.scale == "small":
            variants, examples, budget = ["standard", "optimized"], "examples", "budget_seconds"
        else:
            variants, examples, budget = ["optimized"], "large_examples", "large_budget_seconds"
        return {"variants": variants, "examples": self.parallel[examples], "budget": self.parallel[budget]}

    def megabytes(self) -> int:
        """Room for ten copies of the largest training set."""
        examples = max(*self.settings["sizes"], self.parallel["large_examples"])
        return 1500 + examples * self.settings["features"] * 8 * 10 // 10**6

    def minutes(self) -> int:
        """Of the three variants of a size, it is the standard one that uses up its budget."""
        predicting = len(self.settings["sizes"]) * self.settings["prediction_budget_seconds"]
        return 30 + int(self.settings["training_budget_seconds"] + predicting) // 60

    def parallel_minutes(self, wildcards: Any) -> int:
        each = self.parallel["training_budget_seconds"] + 2 * self.scale(wildcards)["budget"]
        return 30 + int(each * len(self.parallel_measures(wildcards.scale))) // 60
