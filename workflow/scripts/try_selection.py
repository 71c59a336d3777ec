"""Select rows on the splits of one table at one size, with `select` and with split selection on LightGBM."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.efficiency.data import draw_splits
from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
from exactcp_studies.decisions.selection import trials  # noqa: E402

plan = snakemake.params.plan
write_csv(
    snakemake.output[0], pd.DataFrame(row for split in draw_splits(**plan) for row in trials(split)), plan["seed"]
)
