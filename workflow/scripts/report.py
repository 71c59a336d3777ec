from pathlib import Path
from typing import TYPE_CHECKING

from exactcp_studies.files import write_text
from exactcp_studies.jobs import start_log
from exactcp_studies.report.exhibits import missing_data, present_exhibits, present_files
from exactcp_studies.report.page import render

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
params = snakemake.params
exhibits, missing = present_exhibits(params.exhibits), missing_data(snakemake.input.records)
page = render(exhibits, present_files(params.claims), missing, params.config, Path(params.reference))
write_text(snakemake.output[0], page)
