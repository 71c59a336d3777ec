from typing import TYPE_CHECKING

from exactcp_studies.claims import read_claims, write_claims_table
from exactcp_studies.jobs import start_log
from exactcp_studies.report.exhibits import present_files

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
claims = [claim for path in present_files(snakemake.params.claims) for claim in read_claims(path)]
write_claims_table(snakemake.output.csv, snakemake.output.md, claims)
