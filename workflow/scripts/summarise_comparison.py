from typing import TYPE_CHECKING

from exactcp_studies.comparison.summary import summarise
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_json, write_json

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
dataset, params = snakemake.wildcards.dataset, snakemake.params
missing = read_json(snakemake.input.record[0])["missing"] if snakemake.input.record else None
files = {} if missing else {name: snakemake.input[name] for name in ("predictions", "times")}
rows = summarise(dataset, params.source, params.measures, files, params.level)
about = {"dataset": dataset, "task": params.task, "random_split": params.random_split, "missing": missing}
write_json(snakemake.output[0], about | rows, params.seed)
