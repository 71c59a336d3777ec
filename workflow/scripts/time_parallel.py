"""Time one measure on one thread and on all."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.jobs import progress, start_log
from exactcp_studies.measures import build_measure
from exactcp_studies.storage import write_csv
from exactcp_studies.timing.parallel import time_threads

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params, name = snakemake.params, snakemake.wildcards.measure
with progress(name, "timing one thread against all"):
    runs = time_threads(
        build_measure(params.measure),
        **params.scale,
        features=params.features,
        threads=snakemake.threads,
        training_budget=params.training_budget,
        seed=params.seed,
    )
    rows = [{"measure": name, **run} for run in runs]
write_csv(snakemake.output[0], pd.DataFrame(rows), params.seed)
