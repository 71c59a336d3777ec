from typing import TYPE_CHECKING

from exactcp_studies.comparison.predictions import Settings, predict_shard
from exactcp_studies.comparison.standard import time_standard
from exactcp_studies.datasets import Dataset
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.measures import build_measure
from exactcp_studies.storage import write_arrays, write_json

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
wildcards, settings = snakemake.wildcards, Settings(**snakemake.params.settings)
data, measure = Dataset.load(snakemake.input.data), build_measure(snakemake.params.measure)
shard, shards = int(wildcards.shard) - 1, int(wildcards.shards)
with progress(f"{wildcards.dataset}, {wildcards.measure}") as state:
    predictions, times = predict_shard(data, measure, settings, shard, shards, snakemake.threads, state)
    if snakemake.params.standard:
        state.step, state.done = "timing standard CP", 0
        times["standard"] = time_standard(data, measure, **snakemake.params.standard, seed=settings.seed)
write_arrays(snakemake.output.predictions, predictions, settings.seed)
write_json(snakemake.output.times, times, settings.seed)
