"""Run the trials of the airfoil study of covariate shift."""

from typing import TYPE_CHECKING

import numpy as np

from exactcp_studies.dependence.airfoil import trial
from exactcp_studies.dependence.trials import summed_up
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
(rows, targets), settings, seed = snakemake.input, snakemake.params.settings, snakemake.params.seed
X, y, n = np.loadtxt(rows, delimiter=",", skiprows=1), np.loadtxt(targets), settings["trials"]
trials = (trial(X, y, np.random.default_rng([seed, i]), i < settings["default_trials"]) for i in range(n))
write_csv(snakemake.output[0], summed_up(trials, n, part="shift", side="ours", table="airfoil"), seed)
