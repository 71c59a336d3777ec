"""Time each measure on one thread and on all."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.jobs import progress, start_log
from exactcp_studies.measures import build_measure
from exactcp_studies.storage import write_csv
from exactcp_studies.timing.parallel import time_threads

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params = snakemake.params
rows = []
with progress("One thread against all", "measures", len(params.measures)) as state:
    for name, entry in params.measures.items():
        runs = time_threads(
            build_measure(entry),
            **params.scale,
            features=params.features,
            threads=snakemake.threads,
            training_budget=params.training_budget,
            seed=params.seed,
        )
        rows += [{"measure": name, **run} for run in runs]
        state.done += 1
write_csv(snakemake.output[0], pd.DataFrame(rows), params.seed)
