"""Run the forecaster, with no options, on each draw of a case."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.forecast.cases import MAKERS
from exactcp_studies.forecast.trials import on_case
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
name, params = snakemake.wildcards.name, snakemake.params
found = []
with progress(f"Forecasting {name}", "draws", params.draws) as state:
    for draw in range(params.draws):
        rng = np.random.default_rng([params.seed, draw])
        case = MAKERS[name](rng)
        found.append({"case": name, "draw": draw, **on_case(case, seed=int(rng.integers(2**32)))})
        state.done += 1
write_csv(snakemake.output[0], pd.DataFrame(found), params.seed)
