"""Full CP against ICP on real data: which measures run on which data set, and where their results go."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from exactcp_studies.planning.declaration import Figure, Study, Table

_PAIR = ["dataset", "measure", "n_train", "n_test", "confidence_level"]
# Starting a job takes seconds, so standard CP gets jobs of its own only with a longer budget than this.
_SHORT_BUDGET_SECONDS = 60


class Comparison(Study):
    title = "Full CP against ICP"
    position = 10
    exhibits = (
        Table("comparison_mnist", "Full CP on MNIST, beside the paper's results", leads=True),
        Table(
            "comparison_efficiency",
            "Classification: full CP against ICP",
            keys=_PAIR,
            deterministic=["cp_fuzziness", "cp_error", "cp_set_size", "icp_fuzziness", "icp_error", "icp_set_size"],
        ),
        Table("comparison_time", "Time for a whole data set"),
        Table(
            "comparison_regression",
            "Regression: full CP against ICP",
            keys=_PAIR,
            deterministic=["cp_coverage", "icp_coverage", "cp_width", "icp_width"],
        ),
        Table("comparison_classes", "Coverage by class"),
        Figure("comparison/calibration_{dataset}", "Calibration on {dataset}", caption="calibration"),
        Figure("comparison/sizes_{dataset}", "Prediction sizes on {dataset}", caption="prediction_sizes"),
    )

    def datasets(self) -> list[str]:
        return self.run.datasets.names

    def problems(self) -> Iterator[str]:
        own = {name: self.run.datasets.entries[name].get("measures", []) for name in self.datasets()}
        unknown = list(self.run.unknown_measures(self.settings["measures"], "comparison", "measures"))
        for name in own:
            unknown += self.run.unknown_measures(own[name], "datasets", name, "measures")
            unknown += self.run.unknown_measures(self._row_limits(name), "datasets", name, "most_rows")
        yield from unknown
        for name in () if unknown else own:
            suited, task = self.measures(name), self.run.datasets.task(name)
            if not suited:
                yield f"datasets.{name}: no listed measure is for {task}. Add one, or add {name} to comparison.skip."
            yield from (
                f"datasets.{name}.measures: {each} is not for {task}." for each in own[name] if each not in suited
            )

    def raw_results(self) -> list[str]:
        return self.summaries()

    def summaries(self) -> list[str]:
        return [f"{self.folder}/{name}/summary.json" for name in self.datasets()]

    def measures(self, dataset: str) -> dict[str, dict[str, Any]]:
        """The settings, by name, of the listed measures that suit the data set's task."""
        listed, task = self._setting(dataset, "measures"), self.run.datasets.task(dataset)
        return {name: self.run.config["measures"][name] for name in listed if self.run.task_of(name) == task}

    def shards(self, dataset: str, measure: str, suffix: str) -> list[str]:
        count = self._setting(dataset, "shards")
        return [f"{self.folder}/{dataset}/{measure}/shard-{each}-of-{count}{suffix}" for each in range(1, count + 1)]

    def predictions(self, wildcards: Any) -> list[str]:
        return self._of_each_measure(wildcards.dataset, "predictions.npz")

    def results_to_summarise(self, wildcards: Any) -> dict[str, list[str]]:
        name = wildcards.dataset
        if not self.run.availability.has(name):
            return {}
        return {
            "predictions": self.predictions(wildcards),
            "times": [path for measure in self.measures(name) for path in self.shards(name, measure, ".json")],
            "standard": [] if self._standard_is_short() else self._of_each_measure(name, "standard_time.json"),
        }

    def prediction_settings(self, wildcards: Any) -> dict[str, Any]:
        regression = self.run.datasets.task(wildcards.dataset) == "regression"
        return {
            "seed": self.run.config["seed"],
            "calibration_size": self.settings["calibration_size"],
            "refit_budget": self.settings["refit_budget"],
            "most_rows": self._row_limits(wildcards.dataset).get(wildcards.measure),
            # A classifier's p-values serve every level, so a new level keeps them.
            "confidence_level": self.settings["confidence_level"] if regression else None,
        }

    def standard_timing(self, wildcards: Any) -> dict[str, float] | None:
        """The limits within which a job of predictions times standard CP too, or None if it does not."""
        if int(wildcards.shard) > 1 or not self._standard_is_short():
            return None
        return {"budget": self.settings["standard_budget_seconds"], "enough": self.settings["enough_seconds"]}

    def megabytes(self, wildcards: Any) -> int:
        """The data as float64, several times over."""
        if wildcards.dataset in self.run.datasets.on_mnist:
            return 3000
        tables = self.run.datasets.tables(wildcards.dataset)
        return 2000 + sum(50 * Path(path).stat().st_size for path in tables) // 10**6

    def minutes(self, wildcards: Any) -> int:
        """Refits read 10⁷ values a second or more."""
        return 60 + int(self.settings["refit_budget"] / int(wildcards.shards) / 1e7 / 60)

    def _standard_is_short(self) -> bool:
        return self.settings["standard_budget_seconds"] <= _SHORT_BUDGET_SECONDS

    def _setting(self, dataset: str, key: str) -> Any:
        return self.run.datasets.entries[dataset].get(key, self.settings[key])

    def _row_limits(self, dataset: str) -> dict[str, int]:
        return self.run.datasets.entries[dataset].get("most_rows", {})

    def _of_each_measure(self, dataset: str, file: str) -> list[str]:
        return [f"{self.folder}/{dataset}/{measure}/{file}" for measure in self.measures(dataset)]
