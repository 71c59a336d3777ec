"""Set our results on repeats, time and shift beside those published and the peers': figure, tables and claims."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.claims import write_claims
from exactcp_studies.dependence import summary
from exactcp_studies.dependence.claims import claims, step_claim
from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv, write_csv
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
output, seed = snakemake.output, snakemake.params.seed
results = pd.concat(map(read_csv, snakemake.input.cells), ignore_index=True)
write_csv(output.results, results, seed)

published = summary.beside_published(results)
series, repeats = (summary.with_best_peers(results, part) for part in ("series", "repeats"))
use_style()
save_figure(summary.figure(series, repeats), output.figure)
cut = "For a mean width or a score, an infinite end is cut to the range of the targets."
for (csv_path, markdown_path), rows, note in [
    (output.published, published, "The width is the median for airfoil and the mean for ELEC2, as published."),
    (output.series, series, "The size is the interval score."),
    (output.repeats, repeats, "The size is the mean width."),
]:
    write_table(csv_path, markdown_path, rows, summary.for_reading(rows), [note, cut])
steps, (csv_path, markdown_path) = read_csv(snakemake.input.steps), output.steps
write_table(csv_path, markdown_path, steps, summary.steps_for_reading(steps), ["Mean CPU times on one thread."])
write_claims(output.claims, [*claims(published, series, repeats), step_claim(steps)], seed)
