"""Fetch the ELEC2 table, and check it."""

from typing import TYPE_CHECKING

from exactcp_studies.dependence.catalogue import elec2_file
from exactcp_studies.downloads import fetch
from exactcp_studies.files import atomic
from exactcp_studies.jobs import start_log

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
settings = snakemake.config["downloads"]
with atomic(snakemake.output[0]) as scratch:
    scratch.write_bytes(fetch(elec2_file(settings["elec2_mirrors"]), settings["timeout"]))
