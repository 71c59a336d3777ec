"""Run full k-NN CP on one data set at every k of the sweep, and at k = 1 to 5, where the best often lies."""

from typing import TYPE_CHECKING

from exactcp_studies.datasets import Dataset
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.sensitivity.conformal import fuzziness_by_k
from exactcp_studies.sensitivity.plan import draw_plans
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params = snakemake.params
data = Dataset.load(snakemake.input.data)
plans = draw_plans(params.seed, params.repeats, **params.plan)
ks = sorted({1, 2, 3, 4, 5}.union(*(plan.ks for plan in plans.values())))
with progress(snakemake.wildcards.dataset, f"full CP at {len(ks)} values of k"):
    curve = fuzziness_by_k(
        data.X_train,
        data.y_train,
        data.X_test,
        ks,
        test_rows=params.test_rows,
        seed=params.seed,
        n_jobs=snakemake.threads,
    )
write_csv(snakemake.output[0], curve, params.seed)
