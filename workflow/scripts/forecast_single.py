"""Run the forecaster on a single series, from each origin."""

from functools import partial
from typing import TYPE_CHECKING

from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.forecast.singles import from_origins
from exactcp_studies.forecast.trials import on_single
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
name, params = snakemake.wildcards.name, snakemake.params
with progress(f"Forecasting {name}"):
    answers = from_origins(name, params.origins, partial(on_single, seed=params.seed))
write_csv(snakemake.output[0], answers, params.seed)
