"""Write the benchmark's tables and figures."""

from typing import TYPE_CHECKING

from exactcp_studies.benchmark import tables
from exactcp_studies.benchmark.figures import growth_figure, ratio_figure
from exactcp_studies.benchmark.ratios import ratios
from exactcp_studies.benchmark.stored import Stored
from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
output = snakemake.output
stored = Stored({part: read_csv(path) for part, path in snakemake.input.items()})
times, memory = stored.times(), stored.memory()
for (csv, markdown), table in [
    (output.ratios, tables.ratio_table(times)),
    (output.costs, tables.cost_table(times)),
    (output.memory, tables.memory_table(memory)),
    (output.distortions, tables.distortion_table(stored.parts["distortions"])),
    (output.startup, tables.startup_table(stored.parts["startup"])),
]:
    write_table(csv, markdown, *table)
use_style()
save_figure(ratio_figure(ratios(times)), output.ratio_figure)
save_figure(growth_figure(stored.growth(), memory[memory["data"] == "largest"]), output.growth_figure)
