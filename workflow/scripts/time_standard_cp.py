from typing import TYPE_CHECKING

from exactcp_studies.comparison.standard import time_standard
from exactcp_studies.datasets import Dataset
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.measures import build_measure
from exactcp_studies.storage import write_json

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
wildcards, params = snakemake.wildcards, snakemake.params
data, measure = Dataset.load(snakemake.input.data), build_measure(params.measure)
with progress(f"{wildcards.dataset}, {wildcards.measure}", "timing standard CP"):
    timing = time_standard(data, measure, params.budget, params.enough, params.seed)
write_json(snakemake.output[0], timing, params.seed)
