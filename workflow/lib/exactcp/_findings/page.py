"""The page of `exactcp evaluate`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from exactcp._evaluation.chance import coverage_interval
from exactcp._evaluation.comparison import ADAPTIVE, FORECAST, FULL, SPLIT
from exactcp._findings import pictures
from exactcp._findings.findings import LATER, Findings
from exactcp._findings.numbers import digits_beside, quantity
from exactcp._findings.templates import render

_VALUES_SHOWN = 12
_LABELS_SHOWN = 6


def render_page(findings: Findings, **context: Any) -> str:
    """Return the page. `context` has the template's words about the run: the table's name, the command and so on."""
    return render(
        "page.html",
        found=findings,
        pictures=_pictures(findings),
        groupings=list(_groupings(findings.groups, findings.best.worth)),
        short=[_group(row, findings.best.worth) for row in findings.groups[findings.groups.short].itertuples()],
        wrong=list(_wrong_rows(findings)),
        **context,
    )


def _pictures(findings: Findings) -> dict[str, str]:
    over_time, best = findings.by_method(ADAPTIVE, FORECAST, LATER), findings.best
    methods = over_time if findings.over_time else findings.by_method(FULL, SPLIT)
    drawings = {"sizes": partial(pictures.draw_set_sizes if findings.classifies else pictures.draw_widths, methods)}
    if over_time:
        drawings["time"] = partial(pictures.draw_over_time, over_time, findings.level)
    if not findings.over_time:
        drawings["calibration"] = partial(pictures.draw_calibration, methods, findings.level)
    if not findings.classifies:
        drawings["intervals"] = partial(pictures.draw_intervals, best, findings.y[best.rows])
    return {name: pictures.picture(draw) for name, draw in drawings.items()}


def _groupings(groups: pd.DataFrame, worth: float) -> Iterator[dict[str, Any]]:
    """Keep each grouping's largest groups, and every one that falls short."""
    for name, part in groups.groupby("grouping", sort=False):
        shown = (part.rows.rank(method="first", ascending=False) <= _VALUES_SHOWN) | part.short
        rest = part[~shown]
        yield {
            "name": name,
            "groups": [_group(row, worth) for row in part[shown].itertuples()],
            "any_short": part.short.any(),
            "rest": {"values": len(rest), "rows": rest.rows.sum(), "covered": rest.covered.sum()},
        }


def _group(row: Any, worth: float) -> dict[str, Any]:
    low, high = coverage_interval(int(row.covered), int(row.rows), worth)
    return {**row._asdict(), "low": low, "high": high}


def _wrong_rows(findings: Findings) -> Iterator[dict[str, Any]]:
    best, y = findings.best, findings.y
    classes = np.unique(y)
    for place in findings.most_wrong():
        row, answer = int(best.rows[place]), best.answer[place]
        cells: dict[str, Any] = {
            "row": findings.examples.row_numbers[row],
            "p": None if best.p is None else best.p[place],
        }
        if findings.classifies:
            labels = classes[answer].tolist()
            cells |= {"truth": y[row], "prediction": best.prediction[place], "unseen": best.unseen[place]}
            yield cells | {"labels": labels[:_LABELS_SHOWN], "more": len(labels[_LABELS_SHOWN:])}
        else:
            shown = partial(quantity, digits=digits_beside(float(y[row]), float(best.size[place])))
            cells |= {
                "truth": shown(float(y[row])),
                "prediction": shown(float(best.prediction[place])),
                "unseen": False,
            }
            yield cells | {"interval": " to ".join(map(shown, answer))}
