"""Set our sizes against the best peer's: the figures, the tables and the claims."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.claims import write_claims
from exactcp_studies.efficiency import large
from exactcp_studies.efficiency.claims import claims
from exactcp_studies.efficiency.figure import efficiency_figure
from exactcp_studies.efficiency.summary import by_table, join_trials, overall
from exactcp_studies.efficiency.tables import by_table_for_reading, overall_for_reading
from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv, write_csv
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
output, seed = snakemake.output, snakemake.params.seed
trials = join_trials(*(pd.concat(map(read_csv, side)) for side in (snakemake.input.ours, snakemake.input.peers)))
write_csv(output.trials, trials, seed)

tables, totals = by_table(trials), overall(trials, seed)
use_style()
save_figure(efficiency_figure(tables), output.figure)
csv_path, markdown_path = output.overall
note = "In brackets, the 95% interval, which is too narrow where the tables are few."
write_table(csv_path, markdown_path, totals, overall_for_reading(totals), [note])
csv_path, markdown_path = output.by_table
note = "Auto, Forest and k-NN: size over the best peer's. In a pair, Auto comes first and the best peer second."
write_table(csv_path, markdown_path, tables, by_table_for_reading(tables), [note])

sides = snakemake.input.large_ours, snakemake.input.large_peers
large_trials = join_trials(*(pd.concat(map(read_csv, side)) for side in sides))
write_csv(output.large_trials, large_trials, seed)
tables = by_table(large_trials)
save_figure(efficiency_figure(tables, "Split CP on LightGBM", names_peers=False), output.large_figure)
auto, (csv_path, markdown_path) = large.of_auto(tables), output.large_by_table
note = (
    "Auto: size over the best peer's. In a pair, Auto comes first and the best peer second, except that in regression "
    "the worst fifths are set against those of the narrowest quantile regression."
)
write_table(csv_path, markdown_path, auto, large.for_reading(auto), [note])
write_claims(output.claims, [*claims(trials, seed), *large.large_claims(auto)], seed)
