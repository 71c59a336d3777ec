"""Make a tiny layout, so that numba's cache holds all that the sweeps need."""

from typing import TYPE_CHECKING

import numpy as np

from exactcp_studies.jobs import start_log
from exactcp_studies.sensitivity.layout import lay_out
from exactcp_studies.sensitivity.neighbours import rank_neighbours
from exactcp_studies.sensitivity.sortedness import sortedness
from exactcp_studies.sensitivity.variants import MODES

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
neighbours = rank_neighbours(np.random.default_rng(0).normal(size=(30, 4)))
for layout in lay_out(neighbours, "kmst", seeds={5: 0}, mode=MODES["corrected"], epochs=2).values():
    sortedness(neighbours, layout.positions)
