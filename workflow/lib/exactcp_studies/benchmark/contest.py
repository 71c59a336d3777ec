"""Calls that are timed in turns, and the rows in which their times are stored."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from exactcp_studies.benchmark.clock import Call, Clock
from exactcp_studies.benchmark.workloads import Workload

Rows = Iterator[dict[str, Any]]


@dataclass(frozen=True)
class Contest:
    """The calls to time on one workload, by name. They run in their order, so a prediction may follow its fit."""

    data: str
    load: Workload
    sides: dict[str, Call]
    # Times that are not taken but worked out: each is a side's, times a factor.
    scaled: dict[str, tuple[str, float]] = field(default_factory=dict)
    table: str = ""  # where a ratio is a mean over several


def hold(clock: Clock, threads: int, *contests: Contest) -> Rows:
    """Yield a row for each turn. The sides of all the contests share the rounds."""
    sides = {(place, side): call for place, each in enumerate(contests) for side, call in each.sides.items()}
    for (place, side), turn in clock.take_turns(sides):
        contest, load = contests[place], contests[place].load
        case = {"data": contest.data, "measure": load.measure, "examples": load.examples, "test_rows": load.test_rows}
        factors = {side: 1.0} | {work: factor for work, (source, factor) in contest.scaled.items() if source == side}
        for work, factor in factors.items():
            times = {"seconds": factor * turn.seconds, "cpu_seconds": factor * turn.cpu_seconds}
            yield {**case, "table": contest.table, "threads": threads, "work": work, "round": turn.round, **times}
