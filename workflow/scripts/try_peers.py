"""Run the peers on the splits of one table at one size."""

from typing import TYPE_CHECKING

from exactcp_studies.efficiency.data import draw_splits
from exactcp_studies.efficiency.extra import require_peers
from exactcp_studies.efficiency.trial import run_trials
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
require_peers()

from exactcp_studies.efficiency import boosted_peers, peers  # noqa: E402

plan = snakemake.params.plan
splits = draw_splits(**plan)
methods = (boosted_peers if snakemake.wildcards.part == "large" else peers).methods(splits[0].task)
trials = run_trials(methods, splits, f"Peers on {plan['table']}, n = {plan['n']:,}")
write_csv(snakemake.output[0], trials, plan["seed"])
