from typing import TYPE_CHECKING

from exactcp_studies.claims import write_claims
from exactcp_studies.comparison import tables
from exactcp_studies.comparison.claims import comparison_claims
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_json
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
output, level = snakemake.output, snakemake.params.level
summaries = [read_json(path) for path in snakemake.input.summaries]
for (csv_path, markdown_path), table in [
    (output.mnist, tables.mnist_table(summaries)),
    (output.efficiency, tables.efficiency_table(summaries, level)),
    (output.regression, tables.regression_table(summaries, level)),
    (output.classes, tables.class_table(summaries, level)),
    (output.time, tables.time_table(summaries)),
]:
    write_table(csv_path, markdown_path, *table)
write_claims(output.claims, comparison_claims(summaries), snakemake.params.seed)
