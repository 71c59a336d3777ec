"""Set our widths beside those that CLEAR published: the figure, the table and the claims."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.claims import write_claims
from exactcp_studies.clear import summary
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

pairs = summary.beside_published(trials, pd.read_csv(snakemake.input.published))
tables = summary.by_table(pairs)
use_style()
save_figure(summary.figure(pairs), output.figure)
csv_path, markdown_path = output.by_table
note = "Means over the splits. In brackets, CLEAR's variant. Our time is that to fit and predict, on one thread."
write_table(csv_path, markdown_path, tables, summary.for_reading(tables), [note])
write_claims(output.claims, summary.claims(pairs), seed)
