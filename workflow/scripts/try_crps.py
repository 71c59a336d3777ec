"""Run the default regressor and the linear model on the splits of one table at one size."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.crps.trial import trials
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
table, rows, params = snakemake.wildcards.table, int(snakemake.wildcards.rows), snakemake.params
frame = pd.read_csv(snakemake.input[0]).head(rows)
found = []
with progress(f"Full CP on {rows:,} rows of {table}", "splits", params.splits) as state:
    for trial in trials(frame, params.splits, params.seed):
        found.append({"table": table, "rows": rows, **trial})
        state.done += 1
write_csv(snakemake.output[0], pd.DataFrame(found), params.seed)
