"""How long the drift monitor takes to notice a change, beside crepes' martingales on the same p-values."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from crepes.martingales import SimpleJumper, SleeperStayer

from exactcp import DriftMonitor, FullConformalRegressor
from exactcp.measures import RidgeResidual

STREAMS, CALM_ROWS, ROWS_AFTER = 11, (200, 5000), 1000
# The noise's mean and standard deviation, which are 0 and 1 before the change.
CHANGES = {"noise × 3": (0, 3), "noise × 1.5": (0, 1.5), "shift by 2": (2, 1)}


def _draw(rng: np.random.Generator, n: int, mean: float = 0, deviation: float = 1) -> tuple[Any, Any]:
    X = rng.normal(size=(n, 3))
    return X, X.sum(axis=1) + rng.normal(mean, deviation, n)


def delays(seed: int) -> Iterator[dict[str, Any]]:
    """Yield the changed rows that each martingale needs to reach 100: ∞ if it never does, NaN after a false alarm."""
    rng, seen = np.random.default_rng(seed), 0
    monitor = DriftMonitor(FullConformalRegressor(RidgeResidual()), false_alarm_rate=0.01, random_state=seed)
    for calm in CALM_ROWS:
        monitor.update(*_draw(rng, calm - seen))
        seen = calm
        for change, noise in CHANGES.items():
            changed = copy.copy(monitor).update(*_draw(rng, ROWS_AFTER, *noise))
            p = changed.p_values_
            alarms = {"DriftMonitor": len(p) if changed.alarm_ is None else changed.alarm_}
            alarms |= {type(peer).__name__: peer.apply(p, c=100) for peer in (SimpleJumper(), SleeperStayer())}
            for method, alarm in alarms.items():
                delay = np.nan if alarm < calm else np.inf if alarm == len(p) else alarm - calm + 1
                yield {"change": change, "calm rows": calm, "method": method, "delay": delay}


if __name__ == "__main__":
    found = pd.DataFrame([row for seed in range(STREAMS) for row in delays(seed)])
    print(found.groupby(["change", "calm rows", "method"])["delay"].median().unstack().to_string())
    print("Runs with a false alarm:", found["delay"].isna().groupby(found["method"]).sum().to_dict())
