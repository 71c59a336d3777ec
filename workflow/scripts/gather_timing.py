"""Join the cells of all measures and repetitions."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv, write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
write_csv(snakemake.output[0], pd.concat(map(read_csv, snakemake.input.runs)), snakemake.params.seed)
