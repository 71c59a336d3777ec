"""Draw the best layouts of one data set."""

from collections import defaultdict
from typing import TYPE_CHECKING

from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.sensitivity.plots.layouts import plot_layouts
from exactcp_studies.sensitivity.runs import read_runs

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
use_style()
runs = defaultdict(list)
for job, path in zip(snakemake.params.jobs, snakemake.input.sweeps, strict=True):
    runs[job["mode"]].extend(read_runs(path))
save_figure(plot_layouts(snakemake.wildcards.dataset, runs, snakemake.params.ks), snakemake.output)
