"""Fetch one of CLEAR's tables, and check it."""

from typing import TYPE_CHECKING

from exactcp_studies.clear.catalogue import remote_files
from exactcp_studies.downloads import fetch
from exactcp_studies.files import atomic
from exactcp_studies.jobs import start_log

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
settings = snakemake.config["downloads"]
files = remote_files(snakemake.wildcards.table, settings["clear_mirrors"])
for file, path in zip(files, snakemake.output, strict=True):
    with atomic(path) as scratch:
        scratch.write_bytes(fetch(file, settings["timeout"]))
