"""Run the drift monitor from one data set's training rows into its test rows."""

from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from exactcp_studies.datasets import Dataset
from exactcp_studies.drift.stream import monitor_stream
from exactcp_studies.jobs import progress, start_log
from exactcp_studies.measures import build_measure
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params, name = snakemake.params, snakemake.wildcards.dataset
data, measure = Dataset.load(snakemake.input.data), build_measure(params.measure)
with threadpool_limits(1), progress(name, "watching for drift"):
    stream = monitor_stream(data, measure, **params.sample, seed=params.seed)
write_csv(snakemake.output[0], stream.assign(dataset=name, random_split=params.random_split), params.seed)
