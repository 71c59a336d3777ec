"""Run automatic ETS on a single series, from each origin."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.forecast.catalogue import SINGLES
from exactcp_studies.forecast.ets import automatic_ets
from exactcp_studies.forecast.singles import from_origins
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
name, params = snakemake.wildcards.name, snakemake.params


def forecast(history: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    return automatic_ets(history.y.to_numpy(), SINGLES[name].period, len(later), params.seed)


with progress(f"Automatic ETS on {name}"):
    write_csv(snakemake.output[0], from_origins(name, params.origins, forecast), params.seed)
