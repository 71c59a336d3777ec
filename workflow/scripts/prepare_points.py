"""Read and check one data set of the sensitivity study."""

from typing import TYPE_CHECKING

from exactcp_studies.downloads import fetch_recorded
from exactcp_studies.jobs import start_log
from exactcp_studies.sensitivity.data import load_points
from exactcp_studies.storage import write_arrays

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
downloads = [content for record in snakemake.input.record for content in fetch_recorded(record).values()]
X = load_points(snakemake.wildcards.dataset, snakemake.params.source, *downloads)
write_arrays(snakemake.output[0], {"X": X})
