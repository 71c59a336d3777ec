from typing import TYPE_CHECKING

from exactcp_studies.comparison.outcomes import merge
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_arrays, write_arrays

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
shards = [read_arrays(path) for path in snakemake.input.shards]
write_arrays(snakemake.output[0], merge(shards), snakemake.params.seed)
