"""Count the samples that the optimized bootstrap draws, over a grid of B and n."""

from typing import TYPE_CHECKING

from exactcp_studies.bootstrap.simulation import simulate
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
with progress("B′", "simulating"):
    counts = simulate(**snakemake.params.grid, seed=snakemake.params.seed)
write_csv(snakemake.output[0], counts, snakemake.params.seed)
