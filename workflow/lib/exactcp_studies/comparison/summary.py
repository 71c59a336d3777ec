"""Reduce a data set's stored predictions and times to the numbers in the tables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcp import metrics
from exactcp._hooks import in_set
from exactcp_studies.comparison.outcomes import METHODS, Arrays, Outcome, outcome
from exactcp_studies.comparison.published import published
from exactcp_studies.storage import read_arrays, read_json


def summarise(
    dataset: str,
    source: Mapping[str, Any],
    measures: Mapping[str, Mapping[str, Any]],
    files: Mapping[str, Sequence[str]],
    level: float,
) -> dict[str, list[dict[str, Any]]]:
    """Return the data set's rows of each table.

    `files` has the `predictions` in the order of `measures`, and their shards' `times`. Where it has none, the rows say
    that the data set was not run.
    """
    parts: dict[str, list[dict[str, Any]]] = {"efficiency": [], "classes": [], "times": []}
    for place, (measure, entry) in enumerate(measures.items()):
        names = {"dataset": dataset, "measure": measure, "status": "run" if files else "not run"}
        paper = {f"published_{name}": value for name, value in asdict(published(source, entry)).items()}
        found: dict[str, Any] = {}
        timed: dict[str, Any] = {}
        if files:
            stored = read_arrays(files["predictions"][place])
            shards = [read_json(path) for path in files["times"] if Path(path).parent.name == measure]
            found = {"n_train": shards[0]["n_train"], "confidence_level": level, **efficiency(stored, level)}
            own_file = Path(files["predictions"][place]).with_name("standard_time.json")
            timed = times(shards, shards[0].get("standard") or read_json(own_file), found["n_test_available"])
            parts["classes"] += [names | row for row in class_coverage(stored, level)]
        parts["efficiency"].append(names | found | paper)
        parts["times"].append(names | timed | paper)
    return parts


def efficiency(stored: Arrays, level: float) -> dict[str, Any]:
    """Compare CP with ICP on the rows that both ran: each quantity's mean, and Welch's test of CP < ICP."""
    row: dict[str, Any] = {"n_test": len(stored["cp_rows"]), "n_test_available": len(stored["icp_rows"])}
    for name, values in _by_row(outcome(stored, "icp", all_rows=True), level).items():
        row[f"icp_{name}_all_rows"] = values.mean()
    if row["n_test"]:
        cp, icp = (_by_row(outcome(stored, method), level) for method in METHODS)
        for name in cp:
            row[f"cp_{name}"], row[f"icp_{name}"] = cp[name].mean(), icp[name].mean()
            # The widths of one split are nearly constant, so they are no sample to test.
            if name != "width":
                row[f"{name}_welch_p"] = metrics.welch_test(cp[name], icp[name]).pvalue
        if "fuzziness" in cp:
            row["cp_fuzziness_sd"], row["icp_fuzziness_sd"] = cp["fuzziness"].std(), icp["fuzziness"].std()
        row["cp_coverage"], row["icp_coverage"] = 1 - row["cp_error"], 1 - row["icp_error"]
    return row


def class_coverage(stored: Arrays, level: float) -> list[dict[str, Any]]:
    """Return a row for each label among the test rows; none for regression."""
    outcomes = [outcome(stored, method) for method in METHODS]
    if outcomes[0].classes is None or len(outcomes[0].y) == 0:
        return []
    cp, icp = (metrics.coverage_by_class(each.y, in_set(each.p, level), each.classes) for each in outcomes)
    labels, counts = np.unique(outcomes[0].y, return_counts=True)
    return [
        {"label": label, "n_test": count, "cp_coverage": cp[label], "icp_coverage": icp[label]}
        for label, count in zip(labels.tolist(), counts.tolist(), strict=True)
    ]


def times(shards: Sequence[Mapping[str, Any]], standard: Mapping[str, Any], n_test: int) -> dict[str, Any]:
    """Return each method's time for all `n_test` rows, and whether that is measured or estimated."""
    row = {f"standard_{name}": value for name, value in standard.items()}
    row["standard_prediction_seconds"] = standard["row_seconds"] * n_test
    row["standard_prediction_status"] = _status(standard["rows"], n_test, standard["row_seconds"])
    for method in METHODS:
        parts = [shard[method] for shard in shards]
        rows = sum(part["rows"] for part in parts)
        seconds = sum(part["prediction_seconds"] for part in parts)
        row_seconds = seconds / rows if rows else parts[0]["row_estimate"]
        row |= {
            # Every shard trains anew, but one training would do.
            f"{method}_training_seconds": np.mean([part["training_seconds"] for part in parts]),
            f"{method}_prediction_seconds": row_seconds * n_test,
            f"{method}_prediction_status": _status(rows, n_test, row_seconds),
            f"{method}_rows": rows,
        }
    return {"n_train": shards[0]["n_train"], "n_test": n_test, "threads": shards[0]["cp"]["threads"], **row}


def _status(rows: int, n_test: int, row_seconds: float) -> str:
    if math.isnan(row_seconds):
        return "timed_out"
    return "measured" if rows == n_test else "estimated"


def _by_row(result: Outcome, level: float) -> dict[str, NDArray[np.float64]]:
    if result.intervals is not None:
        return {
            "error": 1 - metrics.interval_coverage(result.y, result.intervals, average=False),
            "width": metrics.interval_width(result.intervals, average=False),
        }
    sets = in_set(result.p, level)
    return {
        "fuzziness": metrics.fuzziness(result.p, average=False),
        "error": 1 - metrics.coverage(result.y, sets, result.classes, average=False),
        "set_size": metrics.set_size(sets, average=False),
    }
