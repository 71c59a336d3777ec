"""Plan a run without Snakemake."""

import yaml
from snakemake.utils import update_config

from exactcp_studies.planning.run import Run
from workflow_runner import CHECKOUT, PRESETS


def plan(*presets, **changes):
    config = yaml.safe_load((CHECKOUT / "config.yaml").read_text("utf-8"))
    for preset in presets:
        update_config(config, yaml.safe_load((PRESETS / f"{preset}.yaml").read_text("utf-8")))
    update_config(config, changes)
    return Run(config, CHECKOUT, wait_for_download=lambda name: None)
