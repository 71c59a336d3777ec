"""Time the three variants of one measure at every size, once."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.jobs import logger, progress, start_log
from exactcp_studies.measures import build_measure
from exactcp_studies.storage import read_arrays, write_csv
from exactcp_studies.timing.cells import VARIANTS, Budgets, time_measure
from exactcp_studies.timing.data import problem_from, repetition_seed

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params = snakemake.params
name, repetition = snakemake.wildcards.measure, int(snakemake.wildcards.repetition)
measure = build_measure(params.measure)
problem = problem_from(read_arrays(snakemake.input.data), measure.task)
budgets = Budgets(params.training_budget, params.prediction_budget, params.enough)

rows = []
with progress(f"{name}, repetition {repetition}", "timing cells", len(VARIANTS) * len(params.sizes)) as state:
    for row in time_measure(measure, problem, params.sizes, budgets, repetition_seed(params.seed, repetition)):
        logger.debug("%s", row)
        rows.append({"measure": name, "repetition": repetition, **row})
        state.done += 1
write_csv(snakemake.output[0], pd.DataFrame(rows), params.seed)
