"""Run the default measure on the splits of one table: with its text, without it, and with TF-IDF features."""

from typing import TYPE_CHECKING

from exactcp_studies.efficiency.data import draw_splits
from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.efficiency.ours import warm_up
from exactcp_studies.efficiency.trial import run_trials
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import write_csv
from exactcp_studies.text.methods import WITH_TEXT, methods

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()
plan = snakemake.params.plan
splits = draw_splits(**plan)
chosen = methods(splits[0].task)
warm_up({WITH_TEXT: chosen[WITH_TEXT]}, splits[0])
write_csv(snakemake.output[0], run_trials(chosen, splits, f"The text of {plan['table']}"), plan["seed"])
