"""Tabulate how many changed rows the drift monitor, and each of crepes' martingales, needs for an alarm."""

from typing import TYPE_CHECKING

from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.jobs import start_log
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()

from exactcp_studies.decisions.delay import for_reading, median_delays  # noqa: E402

medians = median_delays(**snakemake.params.delay, seed=snakemake.params.seed)
note = f"Runs with a false alarm, which the medians leave out: {medians.false_alarms.sum()}."
write_table(snakemake.output.csv, snakemake.output.md, medians, for_reading(medians), [note])
