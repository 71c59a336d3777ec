from typing import TYPE_CHECKING

from exactcp_studies.jobs import start_log
from exactcp_studies.preparation import prepare

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
seed = snakemake.params.seed
prepare(snakemake.params.source, seed, *snakemake.input.record).save(snakemake.output[0], seed)
