"""The benchmark's jobs. Each takes the config's `benchmark` section and yields the rows of one stored table."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from exactcp_studies.benchmark.clock import seconds
from exactcp_studies.benchmark.footprint import first_calls, footprint
from exactcp_studies.benchmark.speed import (
    Times,
    batch_costs,
    bootstrap_costs,
    neighbour_baselines,
    real_data_costs,
    real_forest_costs,
)
from exactcp_studies.benchmark.workloads import DISTORTIONS, MEASURES, Workload, predict
from exactcp_studies.datasets import Dataset

Rows = Iterator[dict[str, Any]]

_BOOTSTRAP = "random_forest"
# The most test rows of each: a row of a forest costs far more than one of the other measures.
_FORESTS = {_BOOTSTRAP: 1, "forest": 1000, "forest_residual": 100}
_SWEPT = ("knn", "kde", "lssvm", "knn_regression")
_AT_LARGEST_SIZE = ("knn", "lssvm")


@dataclass(frozen=True)
class Parts:
    settings: Mapping[str, Any]
    seed: int
    threads: int
    mnist_file: str | None

    def speed(self) -> Rows:
        # Imported here, so that the other parts run without the peers.
        from exactcp_studies.benchmark import contest

        enough = self.settings["enough_seconds"]
        for name in self.settings["measures"]:
            costs = bootstrap_costs if name == _BOOTSTRAP else batch_costs
            yield from self._rows("synthetic", self._load(name), costs(self._load(name), self.threads, enough))
        knn = self._load("knn")
        yield from self._rows("synthetic", knn, neighbour_baselines(knn, enough))
        yield from self._rows("synthetic", knn, contest.against_splits(knn, enough))
        small = replace(knn, examples=self.settings["online_examples"])
        yield from self._rows("small", small, contest.against_online(small, enough))
        if self.mnist_file:
            data = Dataset.load(self.mnist_file)
            mnist = replace(knn, examples=len(data.X_train), test_rows=len(data.X_test))
            yield from self._rows("mnist", mnist, real_data_costs(mnist, data, enough))
            if "forest" in self.settings["measures"]:
                forest = replace(mnist, measure="forest")
                yield from self._rows("mnist", forest, real_forest_costs(forest, data, enough))

    def growth(self) -> Rows:
        sweeps = self.settings["growth"]
        for name in filter(self.settings["measures"].__contains__, _SWEPT):
            base = self._load(name, examples=self.settings["sweep_examples"])
            for varied, values in sweeps.items():
                if varied != "classes" or MEASURES[name].task == "classification":
                    yield from ({"varied": varied, **self._time(replace(base, **{varied: each}))} for each in values)

    def memory(self) -> Rows:
        for name in self.settings["measures"]:
            yield {"data": "synthetic", **footprint(self._load(name, threads=self.threads))}
            if name in _AT_LARGEST_SIZE:
                largest = self._load(name, examples=self.settings["largest_examples"], threads=self.threads)
                yield {"data": "largest", **footprint(largest)}
            if name in ("knn", "forest") and self.mnist_file:
                yield {"data": "mnist", **footprint(self._load(name, threads=self.threads), self.mnist_file)}

    def distortions(self) -> Rows:
        for name in filter(self.settings["measures"].__contains__, _SWEPT):
            for distortion in DISTORTIONS:
                yield footprint(self._load(name, examples=self.settings["sweep_examples"], distortion=distortion))

    def startup(self) -> Rows:
        return first_calls(self.settings["measures"])

    def _load(self, measure: str, **changes: Any) -> Workload:
        shape = {key: self.settings[key] for key in ("examples", "features", "test_rows")}
        load = Workload(measure, **shape, seed=self.seed)
        if measure in _FORESTS:
            load = replace(
                load, examples=self.settings["forest_examples"], test_rows=min(load.test_rows, _FORESTS[measure])
            )
        return replace(load, **changes)

    def _rows(self, data: str, load: Workload, times: Times) -> Rows:
        case = {"data": data, "measure": load.measure, "examples": load.examples, "test_rows": load.test_rows}
        return ({**case, "threads": self.threads, "work": work, "seconds": spent} for work, spent in times)

    def _time(self, load: Workload) -> dict[str, Any]:
        data, model = load.data(), load.estimator()
        # A sweep has many points, so each gets less time.
        clock = partial(seconds, enough=self.settings["enough_seconds"] / 10)
        fit = clock(lambda: model.fit(data.X_train, data.y_train))
        return {**asdict(load), "fit_seconds": fit, "predict_seconds": clock(lambda: predict(model, data.X_test))}
