"""The studies' claims, each with a verdict computed from this run."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

import pandas as pd

from exactcp_studies.storage import read_json, write_json
from exactcp_studies.tables import write_table


class Verdict(StrEnum):
    CONFIRMED = "confirmed"
    NOT_CONFIRMED = "not confirmed"
    INCONCLUSIVE = "inconclusive"  # it was measured, and the result neither shows it nor rules it out
    NOT_TESTED = "not tested"  # the run has too little data to try
    NOT_RUN = "not run"  # the run lacks the data set


@dataclass(frozen=True)
class Claim:
    """What a study says, what we take as confirming it, and what this run found."""

    name: str  # a stable identifier, unique among all studies
    claim: str
    criterion: str
    ours: str  # our value, or why there is none
    verdict: Verdict
    finding: str = ""  # a plain sentence for the opening of the report, where the claim merits one


def verdict(holds: bool | None) -> Verdict:
    """None means that the run has too little data to judge."""
    if holds is None:
        return Verdict.NOT_TESTED
    return Verdict.CONFIRMED if holds else Verdict.NOT_CONFIRMED


def weighed(shown: bool, ruled_out: bool) -> Verdict:
    """The verdict of a statistical test, which may do neither."""
    return verdict(bool(shown)) if shown or ruled_out else Verdict.INCONCLUSIVE


def write_claims(path: str | Path, claims: Iterable[Claim], seed: int | None = None) -> None:
    write_json(path, {"claims": [asdict(claim) for claim in claims]}, seed)


def read_claims(path: str | Path) -> list[Claim]:
    return [Claim(**{**entry, "verdict": Verdict(entry["verdict"])}) for entry in read_json(path)["claims"]]


def write_claims_table(csv_path: str | Path, markdown_path: str | Path, claims: Iterable[Claim]) -> None:
    values = pd.DataFrame(map(asdict, claims)).drop(columns="finding")
    headers = {"claim": "Claim", "verdict": "Verdict", "ours": "This run", "criterion": "Criterion"}
    write_table(csv_path, markdown_path, values, values[list(headers)].rename(columns=headers))
