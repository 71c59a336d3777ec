"""The efficiency study's two tables, laid out for reading."""

import pandas as pd

from exactcp_studies.efficiency.fifths import WORST
from exactcp_studies.efficiency.summary import BEST_PEER
from exactcp_studies.formats import format_number, format_seconds


def overall_for_reading(overall: pd.DataFrame) -> pd.DataFrame:
    ours = overall.method != BEST_PEER

    def for_ours(template: str) -> pd.Series:
        return overall.apply(lambda row: template.format(**row), axis=1).where(ours)

    return pd.DataFrame(
        {
            "Task": overall.task,
            "n": overall.n.map("{:,}".format),
            "Method": overall.method,
            "Size over the best peer's": for_ours("{ratio:.2f} ({ratio_low:.2f} to {ratio_high:.2f})"),
            "Tables won": for_ours("{wins} of {tables}"),
            "Worst table": for_ours("{worst_ratio:.2f} ({worst_table})"),
            "Coverage": overall.coverage.map("{:.3f}".format),
            **{f"Worst fifth by {by}": overall[column].map("{:.3f}".format) for by, column in WORST.items()},
            "Time over all peers'": overall.time_ratio.map(lambda ratio: format_number(ratio, 2)).where(ours),
        }
    )


def by_table_for_reading(tables: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each table and n. Of a pair of numbers, the first is Auto's and the second the best peer's."""
    rows = []
    for (_, n, table), part in tables.groupby(["task", "n", "table"], sort=False):
        methods = part.set_index("method")
        auto = methods.loc["Auto"]
        peer = methods.loc[auto.best_peer]
        rows.append(
            {
                "Table": table,
                "n": f"{n:,}",
                "Best peer": auto.best_peer,
                "Its size": format_number(peer["size"]),
                **{method: f"{ratio:.2f}" for method, ratio in methods.ratio[methods.ours].items()},
                "Coverage": f"{auto.coverage:.3f} / {peer.coverage:.3f}",
                **{f"Worst fifth by {by}": f"{auto[name]:.2f} / {peer[name]:.2f}" for by, name in WORST.items()},
                "Auto's time": format_seconds(auto.cpu_seconds),
                "All peers' time": format_seconds(auto.all_peers_seconds),
            }
        )
    return pd.DataFrame(rows)
