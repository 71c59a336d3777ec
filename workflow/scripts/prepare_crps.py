"""Get one table of the CRPS benchmark, shuffle and cut it as the benchmark does, and check it."""

from typing import TYPE_CHECKING

from exactcp_studies.crps.preparation import prepare
from exactcp_studies.files import write_text
from exactcp_studies.jobs import start_log

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
write_text(snakemake.output[0], prepare(snakemake.wildcards.table, snakemake.config["downloads"]))
