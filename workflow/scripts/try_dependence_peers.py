"""Run MAPIE's methods on a series, or on a table with repeats."""

from typing import TYPE_CHECKING

from exactcp_studies.dependence.data import stream_of
from exactcp_studies.dependence.trials import on_repeats, on_series
from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
from exactcp_studies.dependence import peers  # noqa: E402

table, settings, seed = snakemake.wildcards.table, snakemake.params.settings, snakemake.params.seed
if snakemake.wildcards.part == "repeats":
    found = on_repeats(peers.on_new_clusters, settings, seed, side="peers", table=table)
else:
    stream = stream_of(table, snakemake.input, settings["most_steps"])
    found = on_series(peers.over_time(stream, seed), stream, side="peers", table=table)
write_csv(snakemake.output[0], found, seed)
