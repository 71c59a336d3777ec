"""How long the drift monitor takes to notice a change, beside crepes' martingales on the same p-values."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from crepes.martingales import SimpleJumper, SleeperStayer

from exactcp import DriftMonitor, FullConformalRegressor
from exactcp.measures import RidgeResidual

# The noise's mean and standard deviation, which are 0 and 1 before the change.
CHANGES = {"noise × 3": (0, 3), "noise × 1.5": (0, 1.5), "shift by 2": (2, 1)}


def _draw(rng: np.random.Generator, n: int, mean: float = 0, deviation: float = 1) -> tuple[Any, Any]:
    X = rng.normal(size=(n, 3))
    return X, X.sum(axis=1) + rng.normal(mean, deviation, n)


def delays(seed: int, calm_rows: Sequence[int], changed_rows: int) -> Iterator[dict[str, Any]]:
    """Yield the changed rows that each martingale needs to reach 100: ∞ if it never does, NaN after a false alarm."""
    rng, seen = np.random.default_rng(seed), 0
    monitor = DriftMonitor(FullConformalRegressor(RidgeResidual()), false_alarm_rate=0.01, random_state=seed)
    for calm in sorted(calm_rows):
        monitor.update(*_draw(rng, calm - seen))
        seen = calm
        for change, noise in CHANGES.items():
            changed = copy.copy(monitor).update(*_draw(rng, changed_rows, *noise))
            p = changed.p_values_
            alarms = {"DriftMonitor": len(p) if changed.alarm_ is None else changed.alarm_}
            alarms |= {type(peer).__name__: peer.apply(p, c=100) for peer in (SimpleJumper(), SleeperStayer())}
            for method, alarm in alarms.items():
                delay = np.nan if alarm < calm else np.inf if alarm == len(p) else alarm - calm + 1
                yield {"change": change, "calm_rows": calm, "method": method, "delay": delay}


def median_delays(streams: int, calm_rows: Sequence[int], changed_rows: int, seed: int) -> pd.DataFrame:
    """Return the median delay and the number of false alarms, for each change, calm stretch and martingale."""
    seeds = np.random.SeedSequence(seed).generate_state(streams).tolist()
    found = pd.DataFrame([row for each in seeds for row in delays(each, calm_rows, changed_rows)])
    groups = found.groupby(["change", "calm_rows", "method"])["delay"]
    return groups.agg(delay="median", false_alarms=lambda each: each.isna().sum()).reset_index()


def for_reading(medians: pd.DataFrame) -> pd.DataFrame:
    grid = medians.pivot(index=["change", "calm_rows"], columns="method", values="delay")
    shown = grid.map(lambda delay: "no alarm" if delay == np.inf else f"{delay:,.0f}", na_action="ignore")
    return shown.rename_axis(["Change", "Calm rows before it"]).reset_index()
