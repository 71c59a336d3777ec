"""Time automatic ETS on a sample of M3's monthly series."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.forecast.catalogue import TIMED_SET
from exactcp_studies.forecast.competitions import load_set
from exactcp_studies.forecast.ets import cpu_seconds
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
seed = snakemake.params.seed
panel = load_set(TIMED_SET).sample(snakemake.params.timed_series, seed)
# The first call pays for imports, so it does not count.
cpu_seconds(panel.histories[0], panel.period, panel.horizon, seed)
found = []
with progress("Timing automatic ETS", "series", len(panel.histories)) as state:
    for history in panel.histories:
        found.append({"rows": len(history), "cpu_seconds": cpu_seconds(history, panel.period, panel.horizon, seed)})
        state.done += 1
write_csv(snakemake.output[0], pd.DataFrame(found), seed)
