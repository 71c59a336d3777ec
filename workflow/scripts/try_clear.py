"""Run the default regressor on the splits of one of CLEAR's tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from exactcp_studies.clear.trial import trials
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
(rows, targets), table, params = snakemake.input, snakemake.wildcards.table, snakemake.params
found = []
with progress(f"Full CP on {table}", "splits", params.splits) as state:
    for trial in trials(pd.read_csv(rows).astype(float), np.loadtxt(targets), params.splits, params.seed):
        found.append({"table": table, **trial})
        state.done += 1
write_csv(snakemake.output[0], pd.DataFrame(found), params.seed)
