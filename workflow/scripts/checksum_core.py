from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from exactcp.studies.jobs import start_log
from exactcp.studies.storage import write_json

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
sources = {str(path.relative_to(snakemake.params.package)): path for path in map(Path, snakemake.input)}
write_json(
    snakemake.output[0], {name: sha256(path.read_bytes()).hexdigest() for name, path in sources.items()}
)
