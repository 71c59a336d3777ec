"""Set our forecasts beside Chronos-Bolt's and ETS's: the figure, the tables and the claims."""

from typing import TYPE_CHECKING

import pandas as pd

from exactcp_studies.claims import write_claims
from exactcp_studies.figures import save_figure, use_style
from exactcp_studies.forecast import summary
from exactcp_studies.forecast.claims import claims
from exactcp_studies.forecast.figure import figure
from exactcp_studies.jobs import start_log
from exactcp_studies.storage import read_csv, write_csv
from exactcp_studies.tables import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

start_log(snakemake.log[0])
given, output, seed = snakemake.input, snakemake.output, snakemake.params.seed


def joined(paths: list[str]) -> pd.DataFrame:
    return pd.concat(map(read_csv, paths), ignore_index=True)


steps, draws = joined(given.steps), joined(given.cases)
origins = summary.by_origin(joined(given.singles), joined(given.ets))
write_csv(output.steps, steps, seed)
write_csv(output.origins, origins, seed)
write_csv(output.draws, draws, seed)

sets = summary.by_set(joined(given.sets), steps, pd.read_csv(given.published))
singles, cases = summary.by_single(origins), summary.by_case(draws)
use_style()
save_figure(figure(sets, steps, singles), output.figure)
for (csv_path, markdown_path), values, shown, note in (
    (output.sets, sets, summary.sets_for_reading(sets), summary.SETS_NOTE),
    (output.singles, singles, summary.singles_for_reading(singles), summary.SINGLES_NOTE),
    (output.cases, cases, summary.cases_for_reading(cases), summary.CASES_NOTE),
):
    write_table(csv_path, markdown_path, values, shown, [note])
write_claims(output.claims, claims(sets, singles, cases, read_csv(given.ets_times).cpu_seconds), seed)
