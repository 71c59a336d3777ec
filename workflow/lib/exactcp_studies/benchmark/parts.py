"""The benchmark's jobs. Each takes the config's `benchmark` section and yields the rows of one stored table."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import product
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from sklearn.ensemble import RandomForestClassifier

from exactcp_studies.benchmark.clock import Clock
from exactcp_studies.benchmark.command import against_pandas
from exactcp_studies.benchmark.contest import Contest, Rows, hold
from exactcp_studies.benchmark.footprint import first_calls, footprint
from exactcp_studies.benchmark.speed import batch_costs, bootstrap_costs, updates, with_groups
from exactcp_studies.benchmark.workloads import DISTORTIONS, MEASURES, Workload, predict
from exactcp_studies.datasets import Dataset
from exactcp_studies.efficiency.catalogue import TABLES, allows

_BOOTSTRAP = "random_forest"
# The most test rows of each: a row of a forest costs far more than one of the other measures.
_FORESTS = {_BOOTSTRAP: 1, "forest": 1000, "forest_residual": 16}
# The same for the part `groups`, which has every measure.
_SLOW_ROWS = _FORESTS | {"model": 8, "model_residual": 2}
_RAW_TABLES = {"auto_residual": "ames", "auto": "credit_data"}
_DEFAULTS = {"regression": "auto_residual", "classification": "auto"}
_SWEPT = ("knn", "kde", "lssvm", "knn_regression")
_AT_LARGEST_SIZE = ("knn", "lssvm")


@dataclass(frozen=True)
class Parts:
    """What needs the peers is imported where it is used, so that the other parts run without them."""

    settings: Mapping[str, Any]
    seed: int
    threads: int
    mnist_file: str | None

    def speed(self) -> Rows:
        for name in self.settings["measures"]:
            if name not in _FORESTS:
                yield from self._costs([name], self._clock())

    def forests(self) -> Rows:
        """They share their rounds, since ours is set against the paper's."""
        clock = replace(self._long_clock(), rounds=self.settings["forest_rounds"])
        return self._costs([name for name in self.settings["measures"] if name in _FORESTS], clock)

    def shapes(self) -> Rows:
        from exactcp_studies.benchmark import neighbours

        knn, settings, clock = self._load("knn"), self.settings, self._clock()
        yield from self._hold(clock, neighbours.on_embeddings(replace(knn, **settings["embeddings"])))
        k = settings["large_k"]
        yield from self._hold(clock, neighbours.with_large_k(replace(knn, examples=10 * k), k))
        yield from self._hold(clock, neighbours.with_small_classes(replace(knn, classes=settings["many_classes"])))
        yield from self._hold(clock, neighbours.against_online(replace(knn, examples=settings["online_examples"])))
        updated = replace(knn, examples=settings["update_examples"])
        # Longer turns, so that they take in the updates that rebuild the model.
        longer = replace(self._update_clock(updated), enough_seconds=5 * clock.enough_seconds)
        yield from self._hold(longer, neighbours.with_updates(updated))

    def large_tables(self) -> Rows:
        from exactcp_studies.benchmark.large_tables import on_large_table

        settings = self.settings["large_tables"]
        # No side sits out a round, since each round's mean needs every table.
        clock = Clock(settings["rounds"], enough_seconds=0, most_seconds=inf)
        for size, table in product(settings["sizes"], settings["tables"]):
            if allows(table, size["n"]):
                load = self._load(_DEFAULTS[TABLES[table].task], examples=size["n"], test_rows=settings["test_rows"])
                yield from self._hold(clock, on_large_table(load, table))

    def answers(self) -> Rows:
        from exactcp_studies.benchmark import answers

        settings, clock = self.settings["answers"], self._clock()
        for table in ("diamonds", "ames"):
            yield from self._hold(clock, answers.of_regressor(self._load("auto_residual", **settings[table]), table))
        load = self._load("auto_residual", **settings["threshold"])
        yield from self._hold(clock, answers.at_pilot_threshold(load, "ames"))
        for classes in settings["classes"]:
            load = self._load("auto", classes=classes, **settings["probabilities"])
            yield from self._hold(clock, answers.of_classifier(load))

    def workers(self) -> Rows:
        from exactcp_studies.benchmark.workers import on_workers

        load = self._load("auto_residual", **self.settings["workers"])
        with TemporaryDirectory() as folder, on_workers(load, "diamonds", Path(folder)) as contest:
            yield from self._hold(self._long_clock(), contest)

    def default(self) -> Rows:
        from exactcp_studies.benchmark import default_path

        settings = self.settings["default"]
        load = self._load("auto_residual", **settings["raw"])
        yield from self._hold(self._clock(), default_path.against_boosting(load, _RAW_TABLES[load.measure]))
        load = self._load("auto", **settings["many_classes"])
        yield from self._hold(self._clock(), default_path.with_many_classes(load))
        for name in settings["started"]:
            with TemporaryDirectory() as folder:
                contest = default_path.first_answer(
                    self._load(name, **settings["start"]), _RAW_TABLES[name], Path(folder)
                )
                yield from self._hold(self._long_clock(), contest)

    def groups(self) -> Rows:
        settings = self.settings["groups"]
        for name in settings["measures"]:
            rows = min(self.settings["test_rows"], _SLOW_ROWS.get(name, self.settings["test_rows"]))
            load = self._load(name, examples=settings["examples"], test_rows=rows)
            yield from self._hold(self._clock(), with_groups(load, settings["count"]))

    def command(self) -> Rows:
        with TemporaryDirectory() as folder:
            load = self._load("lssvm", examples=self.settings["file_examples"])
            yield from self._hold(self._long_clock(), against_pandas(load, Path(folder)))

    def mnist(self) -> Rows:
        from exactcp_studies.benchmark import neighbours

        if self.mnist_file:
            contest = neighbours.on_mnist(self._load("knn"), Dataset.load(self.mnist_file))
            yield from self._hold(self._long_clock(), contest)

    def mnist_forest(self) -> Rows:
        """Our forest takes minutes, so one run gives both its time and its memory."""
        if self.mnist_file:
            ours = footprint(self._load("forest"), self.mnist_file)
            data = Dataset.load(self.mnist_file)
            start = perf_counter()
            RandomForestClassifier(MEASURES["forest"].n_estimators, random_state=self.seed).fit(
                data.X_train, data.y_train
            )
            yield {"data": "mnist", **ours, "plain_fit_seconds": perf_counter() - start}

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
            if name == "knn" and self.mnist_file:
                yield {"data": "mnist", **footprint(self._load(name, threads=self.threads), self.mnist_file)}

    def auto(self) -> Rows:
        for name in ("auto", "auto_residual"):
            for examples in self.settings["auto_examples"]:
                yield {"data": "auto", **footprint(self._load(name, examples=examples))}

    def distortions(self) -> Rows:
        for name in filter(self.settings["measures"].__contains__, _SWEPT):
            for distortion in DISTORTIONS:
                yield footprint(self._load(name, examples=self.settings["sweep_examples"], distortion=distortion))

    def startup(self) -> Rows:
        return first_calls(self.settings["measures"])

    def _costs(self, measures: list[str], clock: Clock) -> Rows:
        """Time the measures' fits and predictions, and then updates of the models that those leave."""
        contests, changes = [], []
        for load in map(self._load, measures):
            data, model = load.data(), load.estimator()
            costs = (bootstrap_costs if load.measure == _BOOTSTRAP else batch_costs)(load, data, model, self.threads)
            if load.measure == "knn":
                from exactcp_studies.benchmark import neighbours

                costs = neighbours.with_baselines(costs, data, model)
            contests.append(costs)
            if load.measure != _BOOTSTRAP:
                changes.append(Contest("synthetic", load, updates(model, data)))
        yield from self._hold(clock, *contests)
        for contest in changes:
            # These enter no ratio with a spread, so one round will do.
            yield from self._hold(replace(self._update_clock(contest.load), rounds=1), contest)

    def _load(self, measure: str, **changes: Any) -> Workload:
        shape = {key: self.settings[key] for key in ("examples", "features", "test_rows")}
        load = Workload(measure, **shape, seed=self.seed)
        if measure in _FORESTS:
            load = replace(
                load, examples=self.settings["forest_examples"], test_rows=min(load.test_rows, _FORESTS[measure])
            )
        return replace(load, **changes)

    def _hold(self, clock: Clock, *contests: Contest) -> Rows:
        return hold(clock, self.threads, *contests)

    def _clock(self) -> Clock:
        return Clock(self.settings["rounds"], self.settings["enough_seconds"], self.settings["most_seconds"])

    def _long_clock(self) -> Clock:
        return replace(self._clock(), **self.settings["long_calls"])

    def _update_clock(self, load: Workload) -> Clock:
        """The number of examples changes by about a tenth at most."""
        return replace(self._clock(), most_calls=load.examples // (10 * self.settings["rounds"]))

    def _time(self, load: Workload) -> dict[str, Any]:
        data, model = load.data(), load.estimator()
        sides = {"fit": lambda: model.fit(data.X_train, data.y_train), "predict": lambda: predict(model, data.X_test)}
        # A sweep has many points, so each gets one short turn.
        clock = replace(self._clock(), rounds=1, enough_seconds=self.settings["enough_seconds"] / 10)
        return {**asdict(load), **{f"{name}_seconds": turn.seconds for name, turn in clock.take_turns(sides)}}
