from typing import TYPE_CHECKING

from exactcp_studies.comparison.plots import calibration_figure, size_figure
from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_arrays

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
use_style()
stored = dict(zip(snakemake.params.measures, map(read_arrays, snakemake.input.predictions), strict=True))
save_figure(calibration_figure(stored), snakemake.output.calibration)
save_figure(size_figure(stored, snakemake.params.level), snakemake.output.sizes)
