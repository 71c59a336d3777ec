from hashlib import sha256
from os.path import commonpath
from pathlib import Path
from typing import TYPE_CHECKING

from exactcp_studies.jobs import start_log
from exactcp_studies.storage import write_json

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
package = Path(commonpath(snakemake.input))
sources = {str(path.relative_to(package)): path for path in map(Path, snakemake.input)}
write_json(snakemake.output[0], {name: sha256(path.read_bytes()).hexdigest() for name, path in sources.items()})
