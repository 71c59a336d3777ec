"""What to time on Dask: scoring Parquet files as docs/recipes.md does, on two workers and on one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client, WorkerPlugin, get_worker

from exactcp_studies.benchmark.clock import Call
from exactcp_studies.benchmark.contest import Contest
from exactcp_studies.benchmark.workloads import Workload
from exactcp_studies.efficiency.data import draw_split

# An even number, so that two workers have the same share.
_FILES = 20
# The new rows are drawn, with replacement, from this many that are not among the examples.
_DISTINCT_ROWS = 10_000
_WARM_UP_ROWS = 1000


class _Scorer(WorkerPlugin):
    def __init__(self, model: Any) -> None:
        self.model = model


def _score(rows: pd.DataFrame) -> pd.DataFrame:
    scorer: Any = get_worker().plugins["scorer"]
    return scorer.model.predict_frame(rows)


@contextmanager
def on_workers(load: Workload, table: str, folder: Path) -> Iterator[Contest]:
    """Each side reads, predicts and writes. The workers have started, have the model, and have compiled the loops."""
    split = draw_split(table, load.examples, 0, load.seed, _DISTINCT_ROWS)
    model = load.estimator().fit(split.X_train, split.y_train)
    new = split.X_test.sample(load.test_rows, replace=True, random_state=load.seed, ignore_index=True)
    new.index.name = "id"
    dd.from_pandas(new, npartitions=_FILES).to_parquet(folder / "new")

    with Client(host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        client.register_plugin(_Scorer(model), name="scorer")
        both = list(client.nthreads())
        client.gather([client.submit(_score, new[:_WARM_UP_ROWS], workers=each, pure=False) for each in both])

        def score_files(workers: list[str]) -> None:
            answers = dd.read_parquet(folder / "new").map_partitions(_score, meta=model.predict_frame(new[:0]))
            answers.to_parquet(folder / "answers", compute_kwargs={"workers": workers})

        sides: dict[str, Call] = {
            "one_worker": partial(score_files, both[:1]),
            "two_workers": partial(score_files, both),
        }
        yield Contest("workers", load, sides)
