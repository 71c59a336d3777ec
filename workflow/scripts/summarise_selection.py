"""Set what `select` finds against the best peer: the table and the claims."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.claims import write_claims
from exactcp_studies.decisions.selection_summary import by_goal, claims, for_reading
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv, write_csv
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
output, seed = snakemake.output, snakemake.params.seed
trials = pd.concat(map(read_csv, snakemake.input), ignore_index=True)
write_csv(output.trials, trials, seed)
write_table(output.csv, output.md, cells := by_goal(trials), for_reading(cells))
write_claims(output.claims, claims(trials), seed)
