"""Draw the synthetic data of one repetition."""

from typing import TYPE_CHECKING

from exactcp_studies.jobs import start_log
from exactcp_studies.storage import write_arrays
from exactcp_studies.timing.data import make_arrays, repetition_seed

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params = snakemake.params
seed = repetition_seed(params.seed, int(snakemake.wildcards.repetition))
write_arrays(snakemake.output[0], make_arrays(params.n, params.test_points, params.features, seed), params.seed)
