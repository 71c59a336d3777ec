from typing import TYPE_CHECKING

from exactcp_studies.downloads import RemoteFile, Unavailable, fetch
from exactcp_studies.jobs import logger, progress, start_log
from exactcp_studies.storage import write_json

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
name, params, settings = snakemake.wildcards.dataset, snakemake.params, snakemake.config["downloads"]
missing = None
try:
    with progress(name, "downloading", total=len(params.files)) as state:
        for file in params.files:
            fetch(RemoteFile(**file), settings["timeout"])
            state.done += 1
except Unavailable as error:
    if settings["required"]:
        raise
    missing = str(error)
    logger.warning("NOT RUN: %s. %s", name, missing)
write_json(snakemake.output[0], {"dataset": name, "missing": missing, "files": params.files, "attempt": params.attempt})
