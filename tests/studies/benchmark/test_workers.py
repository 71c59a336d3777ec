import pandas as pd
import pytest

from exactcp_studies.benchmark.workloads import Workload


@pytest.mark.slow
def test_each_side_scores_every_row_on_its_number_of_workers(tmp_path):
    distributed = pytest.importorskip("dask.distributed")
    from exactcp_studies.benchmark.workers import on_workers

    with on_workers(Workload("auto_residual", 50, features=0, test_rows=40, seed=0), "diamonds", tmp_path) as contest:
        for side, count in [("one_worker", 1), ("two_workers", 2)]:
            with distributed.get_task_stream() as tasks:
                contest.sides[side]()
            assert len({task["worker"] for task in tasks.data}) == count
            assert sorted(pd.read_parquet(tmp_path / "answers").index) == list(range(40))
