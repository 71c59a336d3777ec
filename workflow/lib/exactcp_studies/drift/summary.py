"""What the monitor found: a figure, and the claims about exchangeability."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from exactcp_studies.claims import Claim, Verdict, verdict
from exactcp_studies.figures import COLOURS, PAGE_WIDTH
from exactcp_studies.labels import dataset_label

COLUMNS = ["dataset", "random_split", "part", "row", "p", "log10_martingale", "log10_threshold"]
_MNIST_DRIFTS = "MNIST's images drift in their official order, so no guarantee of coverage applies to that split."


def join_streams(streams: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(streams, ignore_index=True)[COLUMNS] if streams else pd.DataFrame(columns=COLUMNS)


def drift_figure(streams: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(0.7 * PAGE_WIDTH, 2.8))
    axes = figure.add_subplot(
        xlabel="Rows since the first test row", ylabel="Evidence of drift (log₁₀ of the martingale)"
    )
    if streams.empty:
        axes.text(0.5, 0.5, "Not run", transform=axes.transAxes, ha="center", color="0.35")
        return figure
    for (name, stream), colour in zip(streams.groupby("dataset", sort=False), cycle(COLOURS)):
        position = np.arange(len(stream)) - (stream["part"] == "training").sum()
        axes.plot(position, stream["log10_martingale"], color=colour, label=dataset_label(str(name)))
    axes.axvline(0, color="0.35", linewidth=0.7)
    axes.axhline(streams["log10_threshold"].iloc[0], color="0.35", linewidth=0.8, linestyle=":", label="Alarm")
    axes.legend()
    return figure


def drift_claims(streams: pd.DataFrame) -> list[Claim]:
    official = Claim(
        "mnist_is_not_exchangeable",
        "Our own: MNIST's images, in their official order and split, are not exchangeable.",
        "The drift monitor raises an alarm, which on exchangeable rows it does with probability 0.01 at most.",
        "MNIST was not monitored.",
        Verdict.NOT_RUN,
    )
    mnist = streams[(streams["dataset"] == "mnist") & ~streams["random_split"].astype(bool)]
    if len(mnist):
        raised = bool(_alarms(mnist).any())
        finding = _MNIST_DRIFTS if raised else ""
        # A sample without an alarm does not show that the rows are exchangeable.
        official = replace(official, ours=_outcome("mnist", mnist), verdict=verdict(raised or None), finding=finding)

    shuffled = streams[streams["random_split"].astype(bool)]
    outcomes = [_outcome(str(name), stream) for name, stream in shuffled.groupby("dataset", sort=False)]
    control = Claim(
        "no_drift_in_random_splits",
        "Our own: the drift monitor stays quiet on rows that were split at random.",
        "It raises no alarm on any such data set.",
        " ".join(outcomes) or "No data set that was split at random was monitored.",
        verdict(not _alarms(shuffled).any() if outcomes else None),
    )
    return [official, control]


def _alarms(stream: pd.DataFrame) -> np.ndarray:
    return (stream["log10_martingale"] >= stream["log10_threshold"]).to_numpy()


def _outcome(name: str, stream: pd.DataFrame) -> str:
    alarms, parts = _alarms(stream), stream["part"].to_numpy()
    found = f"no alarm in {len(stream):,} rows"
    if alarms.any():
        first = alarms.argmax()
        same_part = parts == parts[first]
        found = (
            f"an alarm after {same_part[: first + 1].sum():,} of the {same_part.sum():,} {parts[first]} rows watched"
        )
    return (
        f"On {dataset_label(name)}, {found}; log₁₀ of the martingale peaks at {stream['log10_martingale'].max():.1f}."
    )
