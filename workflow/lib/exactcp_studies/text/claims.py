"""What the text study claims for the default measures."""

import pandas as pd

from exactcp_studies.claims import Claim, Verdict, weighed
from exactcp_studies.efficiency.claims import coverage_claim
from exactcp_studies.efficiency.trial import LEVEL
from exactcp_studies.text.methods import WITH_TEXT
from exactcp_studies.text.summary import by_table

_FEWEST_TABLES, _FEWEST_SPLITS = 3, 5


def claims(trials: pd.DataFrame) -> list[Claim]:
    tables, shares = by_table(trials), trials.coverage[trials.method == WITH_TEXT]
    near = "Given raw text, the default measures do about as well as with the best TF-IDF features made by hand."
    harmless = "A column of text makes the default measures' sets and intervals no larger than they are without it."
    covers = "The default measures keep the level on tables with text."
    return [
        _at_most("text_near_tfidf", near, tables, "over_by_hand", 1.03),
        _at_most("text_does_no_harm", harmless, tables, "over_without_text", 1),
        coverage_claim("text_covers", covers, "Their", shares, LEVEL),
    ]


def _at_most(name: str, claim: str, tables: pd.DataFrame, column: str, most: float) -> Claim:
    criterion = (
        f"The ratio of the mean sizes is at most {most:g} on every table. "
        "If it is above that, but nowhere by more than two standard errors, the run is inconclusive."
    )
    if len(tables) < _FEWEST_TABLES or tables.splits.min() < _FEWEST_SPLITS:
        lack = f"A verdict needs {_FEWEST_TABLES} tables or more, each with {_FEWEST_SPLITS} splits."
        return Claim(name, claim, criterion, lack, Verdict.NOT_TESTED)
    ratios, errors = tables[column], tables[f"{column}_error"]
    is_within, worst = ratios <= most, ratios.idxmax()
    ours = (
        f"It holds on {is_within.sum()} of {len(tables)} tables. The worst is {tables.table[worst]}, "
        f"with {ratios[worst]:.3f} and a standard error of {errors[worst]:.3f}."
    )
    return Claim(name, claim, criterion, ours, weighed(is_within.all(), (ratios - 2 * errors > most).any()))
