"""What to time for the default measures: on a raw table, from the command's first start, and with many classes."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from shutil import rmtree

from exactcp_studies.benchmark.clock import Call
from exactcp_studies.benchmark.command import COMMAND, python
from exactcp_studies.benchmark.contest import Contest
from exactcp_studies.benchmark.workloads import Workload, clusters
from exactcp_studies.efficiency import boosted_peers
from exactcp_studies.efficiency.data import draw_split


def against_boosting(load: Workload, table: str) -> Contest:
    split = draw_split(table, load.examples, 0, load.seed, load.test_rows)
    sides: dict[str, Call] = {
        "whole": lambda: load.estimator().fit(split.X_train, split.y_train).predict_interval(split.X_test),
        "boosting": partial(boosted_peers.quantiles, split, n_estimators=500),
    }
    return Contest("raw", load, sides)


def first_answer(load: Workload, table: str, folder: Path) -> Contest:
    """Each round's first call finds no compiled code, and the later call finds what that one left."""
    split, cache = draw_split(table, load.examples, 0, load.seed, load.test_rows), folder / "compiled"
    split.X_train.assign(outcome=split.y_train).to_csv(folder / "train.csv", index=False)
    split.X_test.to_csv(folder / "new.csv", index=False)
    # An installed package has its bytecode, even where Python is told to write none.
    bytecode = {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    variables = {"NUMBA_CACHE_DIR": str(cache), **bytecode}

    def answer() -> None:
        options = ["--target", "outcome", "--cores", "1", "-o", str(folder / "answers.csv")]
        python(COMMAND, "predict", folder / "train.csv", folder / "new.csv", *options, **variables)

    def first() -> None:
        rmtree(cache, ignore_errors=True)
        answer()

    python("import exactcp._cli.predict, exactcp.measures", **variables)
    imports = partial(python, "import pandas, sklearn", **variables)
    return Contest("start", load, {"first": first, "later": answer, "imports": imports})


def with_many_classes(load: Workload) -> Contest:
    sides: dict[str, Call] = {}
    for side, classes in [("predict", load.classes), ("fewer_predict", load.classes // 10)]:
        data = clusters(replace(load, classes=classes))
        sides[side] = partial(load.estimator().fit(data.X_train, data.y_train).predict_p, data.X_test)
    return Contest("many_classes", load, sides)
