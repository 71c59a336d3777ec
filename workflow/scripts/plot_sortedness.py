"""Draw the five figures of sortedness and s_Δ."""

from typing import TYPE_CHECKING

from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.sensitivity.plots.boxes import plot_binned, plot_sensitivity
from exactcp_studies.sensitivity.plots.curves import plot_by_dataset, plot_smoothed
from exactcp_studies.storage import read_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
use_style()
output, seed = snakemake.output, snakemake.params.seed
scores = read_csv(snakemake.input.scores)
save_figure(plot_by_dataset(scores), output.by_dataset)
save_figure(plot_smoothed(scores, scaled=True, seed=seed), output.smoothed_scaled)
save_figure(plot_smoothed(scores, scaled=False, seed=seed), output.smoothed)
save_figure(plot_sensitivity(read_csv(snakemake.input.changes)), output.s_delta)
save_figure(plot_binned(scores), output.binned)
