"""What to time on the large tables of the study `efficiency`: its default and its LightGBM, from fit to answer."""

from functools import partial

from exactcp_studies.benchmark.clock import Call
from exactcp_studies.benchmark.contest import Contest
from exactcp_studies.benchmark.workloads import Workload
from exactcp_studies.efficiency import boosted_peers, ours
from exactcp_studies.efficiency.data import draw_split
from exactcp_studies.efficiency.large import TIMED


def on_large_table(load: Workload, table: str) -> Contest:
    split = draw_split(table, load.examples, 0, load.seed, load.test_rows)
    (peer,) = (method for name, method in boosted_peers.methods(split.task).items() if name in TIMED)
    sides: dict[str, Call] = {
        "whole": partial(ours.methods(split.task)["Auto"].predict, split),
        "boosting": partial(peer.predict, split),
    }
    return Contest("large_tables", load, sides, table=table)
