"""Write the `sensitivity` table and judge the study's claims."""

from typing import TYPE_CHECKING

from exactcp_studies.claims import write_claims
from exactcp_studies.jobs import start_log
from exactcp_studies.sensitivity.claims import sensitivity_claims
from exactcp_studies.sensitivity.summary import not_run_notes
from exactcp_studies.sensitivity.table import notes, sensitivity_table, shown
from exactcp_studies.storage import read_csv
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params, output = snakemake.params, snakemake.output
scores, changes = read_csv(snakemake.input.scores), read_csv(snakemake.input.changes)
table = sensitivity_table(scores, changes, params.deltas)
all_notes = notes(table) + not_run_notes(snakemake.input.records, params.absent)
write_table(output.csv, output.md, table, shown(table, params.deltas), all_notes)
write_claims(output.claims, sensitivity_claims(scores, changes), params.seed)
