from pathlib import Path
from typing import TYPE_CHECKING

from exactcp_studies.jobs import start_log
from exactcp_studies.report.exhibits import missing_data, present_exhibits, present_files
from exactcp_studies.report.reference import keep_as_reference

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params = snakemake.params
keep_as_reference(
    Path(params.output_dir),
    present_exhibits(params.exhibits),
    present_files(params.claims),
    [*snakemake.input.claims_table, *params.raw_results],
    missing_data(snakemake.input.records),
    params.config,
)
