# Plan the run from the config, and name what all rule files share.

import atexit
import os
import sys
from pathlib import Path

ROOT = Path(workflow.basedir)
# Script jobs inherit this path. An installed workflow has no lib/ and uses the installed packages.
sys.path.insert(0, str(ROOT / "workflow" / "lib"))
# They put it last, though, where an installed copy of another version would win.
os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")])))

from exactcp_studies.planning.run import Run

RUN = Run(config, ROOT, wait_for_download=lambda name: checkpoints.download.get(dataset=name))
DATASETS = RUN.datasets
AVAILABILITY = RUN.availability
RESULTS = RUN.results
LOGS = f"{RESULTS}/logs"
SEED = config["seed"]
ENV = str(ROOT / "envs" / "exactcp.yaml")
PEERS_ENV = str(ROOT / "envs" / "benchmark.yaml")
# For a job that reads a clock, so that nothing runs beside it. `--unlock` and `--report` are given no cores.
ALL_CORES = workflow.resource_settings.cores or 1


wildcard_constraints:
    dataset=r"[\w-]+",
    measure=r"\w+",
    repetition=r"\d+",


# Not `onsuccess`, which a run with nothing to do skips.
if workflow.is_main_process:
    atexit.register(RUN.warn_of_omissions)
