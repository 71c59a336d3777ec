"""Run one part of the benchmark."""

from typing import TYPE_CHECKING

import pandas as pd
from threadpoolctl import threadpool_limits

from exactcp_studies.benchmark.parts import Parts
from exactcp_studies.jobs import logger, progress, start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

# Dask's workers import this file again.
if __name__ == "__main__":
    start_log(snakemake.log[0])
    params, part = snakemake.params, snakemake.wildcards.part
    parts = Parts(params.settings, params.seed, snakemake.threads, next(iter(snakemake.input.mnist), None))
    rows = []
    with threadpool_limits(1), progress(f"benchmark, {part}") as state:
        for row in getattr(parts, part)():
            logger.debug("%s", row)
            rows.append(row)
            state.step = f"{len(rows):,} results"
    # A part with nothing to run still needs a header.
    write_csv(snakemake.output[0], pd.DataFrame(rows or {"measure": []}), params.seed)
