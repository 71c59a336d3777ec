"""Write the tables of times, and judge the claims about them."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.claims import write_claims
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv
from exactcp_studies.tables import write_table
from exactcp_studies.timing.claims import timing_claims
from exactcp_studies.timing.tables import estimate_table, headline_table, parallel_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
cells, output = read_csv(snakemake.input.cells), snakemake.output
runs = pd.concat(map(read_csv, snakemake.input.parallel), ignore_index=True)
headline = headline_table(cells)
if not snakemake.params.alone:
    headline.notes.append("Other jobs may have run beside these. Set timing.alone for steadier times.")
for (csv, markdown), table in (
    (output.headline, headline),
    (output.parallel, parallel_table(runs)),
    (output.estimates, estimate_table(cells)),
):
    write_table(csv, markdown, table.values, table.shown, table.notes)
write_claims(output.claims, timing_claims(cells), snakemake.params.seed)
