"""Time a step of each stream beside one prediction."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.dependence.steps import step_costs
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
sizes, seed = snakemake.params.sizes, snakemake.params.seed
costs = [row for size in sizes for row in step_costs(size["n"], size["steps"], seed)]
write_csv(snakemake.output[0], pd.DataFrame(costs), seed)
