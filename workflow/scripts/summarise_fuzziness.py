"""Draw and tabulate how the fuzziness of full k-NN CP depends on k."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.jobs import start_log
from exactcp_studies.sensitivity.conformal_table import NOTE, conformal_table, shown
from exactcp_studies.sensitivity.plan import draw_plans
from exactcp_studies.sensitivity.plots.fuzziness import plot_fuzziness
from exactcp_studies.sensitivity.summary import not_run_notes
from exactcp_studies.storage import read_csv, write_csv
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
use_style()
params, output = snakemake.params, snakemake.output
rows = [
    {"dataset": dataset, **row}
    for dataset, path in zip(params.datasets, snakemake.input.curves, strict=True)
    for row in read_csv(path).to_dict("records")
]
curves = pd.DataFrame(rows, columns=["dataset", "k", "n_test", "fuzziness", "standard_error"])
write_csv(output.curves, curves, params.seed)
save_figure(plot_fuzziness(curves), [output.png, output.pdf])

deltas = params.plan["deltas"]
table = conformal_table(curves, draw_plans(params.seed, params.repeats, **params.plan), deltas)
write_table(output.csv, output.md, table, shown(table, deltas), [NOTE, *not_run_notes(snakemake.input.records, {})])
