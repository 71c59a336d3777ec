"""Draw what the drift monitor found, and judge the claims about it."""

from typing import TYPE_CHECKING

from exactcp_studies.claims import write_claims
from exactcp_studies.drift.summary import drift_claims, drift_figure, join_streams
from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv, write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
output, seed = snakemake.output, snakemake.params.seed
streams = join_streams([read_csv(path) for path in snakemake.input])
write_csv(output.streams, streams, seed)
use_style()
save_figure(drift_figure(streams), [output.png, output.pdf])
write_claims(output.claims, drift_claims(streams), seed)
