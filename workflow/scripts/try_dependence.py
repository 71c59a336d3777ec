"""Run our methods on a series, or on a table with repeats."""

from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from exactcp_studies.dependence import ours
from exactcp_studies.dependence.catalogue import ELEC2
from exactcp_studies.dependence.data import stream_of
from exactcp_studies.dependence.least_squares import as_published
from exactcp_studies.dependence.trials import on_repeats, on_series
from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
table, settings, seed = snakemake.wildcards.table, snakemake.params.settings, snakemake.params.seed
if snakemake.wildcards.part == "repeats":
    found = on_repeats(ours.on_new_clusters, settings, seed, side="ours", table=table)
else:
    stream = stream_of(table, snakemake.input, settings["most_steps"])
    published = as_published(stream, np.random.default_rng(seed)) if table == ELEC2 else iter(())
    found = on_series(chain(published, ours.over_time(stream, seed, table == ELEC2)), stream, side="ours", table=table)
write_csv(snakemake.output[0], found, seed)
