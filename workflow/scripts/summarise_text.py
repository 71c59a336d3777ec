"""Set the sizes with the text beside the others: the table and the claims."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.claims import write_claims
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv, write_csv
from exactcp_studies.tables import write_table
from exactcp_studies.text import summary
from exactcp_studies.text.claims import claims

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
output, seed = snakemake.output, snakemake.params.seed
trials = pd.concat(map(read_csv, snakemake.input), ignore_index=True)
write_csv(output.trials, trials, seed)

tables = summary.by_table(trials)
csv_path, markdown_path = output.by_table
write_table(csv_path, markdown_path, tables, summary.for_reading(tables), summary.NOTES)
write_claims(output.claims, claims(trials), seed)
