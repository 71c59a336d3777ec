"""Draw Figure 4, tabulate B′ and judge the claim about it."""

from typing import TYPE_CHECKING

from exactcp_studies.bootstrap.figure import samples_figure
from exactcp_studies.bootstrap.summary import far_fewer_samples, for_reading, summarise
from exactcp_studies.claims import write_claims
from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
counts, output = read_csv(snakemake.input.counts), snakemake.output
use_style()
save_figure(samples_figure(counts), [output.png, output.pdf])
summary = summarise(counts)
note = f"The mean of {summary['repetitions'].max()} simulations, and in brackets the expectation in closed form."
write_table(output.csv, output.md, summary, for_reading(summary), [note])
write_claims(output.claims, [far_fewer_samples(summary)], snakemake.params.seed)
