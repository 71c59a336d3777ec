"""Tabulate the Brier score of our probabilities, and of a calibrated forest's."""

from typing import TYPE_CHECKING

from exactcp_studies.decisions.brier import for_reading, mean_scores
from exactcp_studies.efficiency.data import draw_splits
from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.jobs import start_log
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
scores = mean_scores(split for plan in snakemake.params.plans for split in draw_splits(**plan))
write_table(snakemake.output.csv, snakemake.output.md, scores, for_reading(scores))
