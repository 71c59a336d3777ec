"""Set our CRPS beside the published ones: the figure, the table and the claims."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.claims import write_claims
from exactcp_studies.crps import summary
from exactcp_studies.crps.claims import claims
from exactcp_studies.crps.figure import crps_figure
from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv, write_csv
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
output, seed = snakemake.output, snakemake.params.seed
trials = pd.concat(map(read_csv, snakemake.input.ours))
write_csv(output.trials, trials, seed)

tables = summary.by_table(trials, pd.read_csv(snakemake.input.published))
use_style()
save_figure(crps_figure(tables), output.figure)
csv_path, markdown_path = output.by_table
write_table(csv_path, markdown_path, tables, summary.for_reading(tables), summary.NOTES)
write_claims(output.claims, claims(tables), seed)
