"""Run one forecaster on all the series of a set of M3 or Tourism."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.forecast.competitions import load_set
from exactcp_studies.forecast.trials import on_set
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
name, seed = snakemake.wildcards.name, snakemake.params.seed
with progress(f"Forecasting {name}"):
    scores, steps = on_set(load_set(name).sample(snakemake.params.most_series, seed), seed)
write_csv(snakemake.output.scores, pd.DataFrame([{"set": name, **scores}]), seed)
write_csv(snakemake.output.steps, steps.assign(set=name), seed)
