"""The figures and tables that the studies declare, and which of them a run has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactcp_studies.storage import read_json


@dataclass(frozen=True)
class Exhibit:
    name: str
    stage: str
    stage_title: str
    title: str
    caption: str  # the path of a reST file
    files: Mapping[str, str]  # by suffix
    download_record: Sequence[str] = ()  # of the one data set that it shows, if that is downloaded
    keys: Sequence[str] = ()
    deterministic: Sequence[str] = ()
    leads: bool = False


def present_exhibits(registered: Iterable[Mapping[str, Any]]) -> list[Exhibit]:
    """Leave out what was not made, and what an earlier run made of a data set that is now missing."""
    exhibits = [Exhibit(**entry) for entry in registered]
    return [
        exhibit
        for exhibit in exhibits
        if all(Path(path).exists() for path in exhibit.files.values()) and not missing_data(exhibit.download_record)
    ]


def present_files(paths: Iterable[str]) -> list[str]:
    """Leave out the files of studies that run by name only, and were not run."""
    return [path for path in paths if Path(path).exists()]


def missing_data(download_records: Iterable[str]) -> dict[str, str]:
    """Return why each data set that could not be had is missing."""
    records = map(read_json, download_records)
    return {record["dataset"]: record["missing"] for record in records if record["missing"]}
