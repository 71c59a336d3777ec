"""Gather the sortedness of every layout, and compute s_Δ."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.jobs import logger, start_log
from exactcp_studies.sensitivity.plan import draw_plans
from exactcp_studies.sensitivity.runs import read_runs
from exactcp_studies.sensitivity.summary import CURVE, sensitivities
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params = snakemake.params
rows = [
    {**job, "graph": run.graph, "k": run.k, "sortedness": run.sortedness}
    for job, path in zip(params.jobs, snakemake.input.sweeps, strict=True)
    for run in read_runs(path)
]
scores = pd.DataFrame(rows, columns=[*CURVE, "repeat", "k", "sortedness"])
if failed := scores["sortedness"].isna().sum():
    logger.warning("%d of %d layouts failed. They have no sortedness, and are in no mean.", failed, len(scores))

plans = draw_plans(params.seed, params.repeats, **params.plan)
write_csv(snakemake.output.scores, scores, params.seed)
write_csv(snakemake.output.changes, sensitivities(scores, CURVE, "sortedness", plans), params.seed)
