"""Run one side's methods on a table, and sum up their trials."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from exactcp_studies.dependence.data import Floats, Split, Stream, splits_by_cluster
from exactcp_studies.dependence.judging import judged
from exactcp_studies.jobs import progress

Answers = Iterable[tuple[str, Floats]]


def summed_up(trials: Iterable[Iterable[dict[str, Any]]], n_trials: int, **names: str) -> pd.DataFrame:
    """Return each method's means over the trials, and the standard error of its coverage if there are several."""
    rows: list[dict[str, Any]] = []
    with threadpool_limits(1), progress(" ".join(names.values()), "trials", n_trials) as state:
        for trial in trials:
            rows += trial
            state.done += 1
    by_method = pd.DataFrame(rows).groupby("method", sort=False)
    # One trial's median can be infinite.
    means = by_method.mean().assign(median_width=by_method.median_width.median())
    return means.assign(trials=by_method.size(), error=by_method.coverage.sem()).reset_index().assign(**names)


def on_series(answers: Answers, stream: Stream, **names: str) -> pd.DataFrame:
    trial = (judged(name, each, stream.y[stream.start :], stream.y) for name, each in answers)
    return summed_up([trial], 1, part="series", **names)


def on_repeats(methods: Callable[[Split], Answers], settings: dict[str, Any], seed: int, **names: str) -> pd.DataFrame:
    def trial(split: Split) -> Iterator[dict[str, Any]]:
        return (judged(name, each, split.y_test, split.y) for name, each in methods(split))

    splits = splits_by_cluster(names["table"], settings["splits"], settings["test_rows"], seed)
    return summed_up(map(trial, splits), settings["splits"], part="repeats", **names)
