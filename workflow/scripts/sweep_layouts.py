"""Lay out and score both graphs of one data set, at every k of one repeat."""

from pathlib import Path
from shutil import rmtree
from typing import TYPE_CHECKING

import numba
from threadpoolctl import threadpool_limits

from exactcp_studies.jobs import logger, progress, start_log
from exactcp_studies.sensitivity.plan import draw_plan
from exactcp_studies.sensitivity.runs import write_runs
from exactcp_studies.sensitivity.sweep import sweep
from exactcp_studies.sensitivity.variants import GRAPHS
from exactcp_studies.storage import read_arrays

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
numba.set_num_threads(1)
params, job = snakemake.params, snakemake.wildcards
repeat = int(job.repeat)
X = read_arrays(snakemake.input.points)["X"]
ks = sorted({*draw_plan(params.seed, repeat, **params.plan).ks, *params.layout_ks})
# Not an output, which Snakemake would delete when the job is stopped.
checkpoints = Path(snakemake.output[0]).with_suffix(".unfinished")

runs = []
label = f"{job.dataset}, {job.mode} mode, repeat {repeat}"
with threadpool_limits(1), progress(label, "layouts", total=len(ks) * len(GRAPHS)) as state:
    for run in sweep(X, job.mode, ks, epochs=params.epochs, seed=params.seed, repeat=repeat, checkpoints=checkpoints):
        logger.debug("%s, k = %d: sortedness %.4f", run.graph, run.k, run.sortedness)
        runs.append(run if run.k in params.layout_ks else run.score_only())
        state.done += 1
write_runs(snakemake.output[0], runs, params.seed)
rmtree(checkpoints)
