"""What answers differently than it did in an earlier release, so that `load` can say so.

A file holds examples and settings, and no fit that other code would use, so a loaded model always answers by today's
code. A change to what a measure or an estimator computes adds a line here.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from exactcp._adaptive.conformal import AdaptiveConformal
from exactcp._drift.monitor import DriftMonitor
from exactcp._estimators.base import ConformalEstimator
from exactcp._estimators.fitted import Fitted
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.holding import held_by
from exactcp.measures import Auto, AutoResidual


class Improvement(NamedTuple):
    release: str  # the first that has it
    concerns: Callable[[Any], bool]  # asked of each estimator, monitor and measure in a file
    description: str


def _of_fit(concerns: Callable[[Fitted], Any]) -> Callable[[Any], bool]:
    """Return what asks this of an estimator's fit, if it is an estimator and has one."""

    def ask(model: Any) -> bool:
        fitted = held_by(model) if isinstance(model, ConformalEstimator) else None
        return fitted is not None and bool(concerns(fitted))

    return ask


def _has_another_draw_of_clusters(fitted: Fitted) -> bool:
    if not isinstance(fitted, FullFit) or fitted.examples.clusters is None:
        return False
    has_strata = fitted.settings.mondrian or fitted.examples.groups is not None
    are_few = len(np.unique(fitted.examples.clusters)) < 25
    return has_strata or (are_few and isinstance(fitted.settings.measure, Auto | AutoResidual))


def _has_dates_to_forecast(fitted: Fitted) -> bool:
    source = fitted.source
    return source is not None and source.last_time is None and fitted.classes is None and bool(source.schema.dates)


IMPROVEMENTS = [
    Improvement(
        "0.2.0",
        lambda model: len(getattr(model, "classes_", ())) > 2 and hasattr(model, "predict_proba"),
        "predict_proba calibrates three or more classes on one shared curve",
    ),
    Improvement(
        "0.2.0",
        lambda model: isinstance(model, DriftMonitor),
        "DriftMonitor ranks a row with many copies by their number",
    ),
    Improvement(
        "0.2.0",
        _of_fit(lambda fitted: isinstance(fitted.settings.measure, AutoResidual)),
        "AutoResidual follows skewed noise, keeps to the targets' ends, and has other models for large tables",
    ),
    Improvement(
        "0.2.0",
        _of_fit(lambda fitted: isinstance(fitted.settings.measure, Auto) and len(fitted.examples.y) >= 1024),
        "Auto has other models for large tables",
    ),
    Improvement(
        "0.2.0",
        _of_fit(lambda fitted: fitted.seen is not None),
        "copies of examples that cannot be chance are left out",
    ),
    Improvement(
        "0.3.0",
        _of_fit(lambda fitted: isinstance(fitted, FullFit) and fitted.seen is not None),
        "more copies of examples are found, and where the features fix the target, a known row gets its own",
    ),
    Improvement(
        "0.3.0",
        _of_fit(lambda fitted: fitted.source is not None and fitted.source.ids is not None),
        "the command ranks a row by whether another has its id, but a stream answers new ids as it does known ones",
    ),
    Improvement(
        "0.3.0",
        _of_fit(_has_another_draw_of_clusters),
        "clusters are drawn so that small groups and classes have enough, and so that few large ones teach more",
    ),
    Improvement(
        "0.3.0",
        lambda model: isinstance(model, AdaptiveConformal),
        "AdaptiveConformal keeps an answer for each row that awaits its outcome, and its default gamma never rises",
    ),
    Improvement(
        "0.3.0",
        _of_fit(lambda fitted: isinstance(fitted.settings.measure, AutoResidual)),
        "AutoResidual chooses the target's scale, withstands wild targets, and widens for rows unlike the examples. "
        "From 300 examples it gives each row its own shape of noise",
    ),
    Improvement(
        "0.3.0",
        _of_fit(lambda fitted: isinstance(fitted.settings.measure, Auto)),
        "Auto widens for rows unlike the examples, and has more learners for large tables",
    ),
    Improvement(
        "0.3.0",
        _of_fit(lambda fitted: fitted.settings.measure._takes_derived and fitted.columns.dates),
        "a date also gives its time of day, weekday and place in the year",
    ),
    Improvement(
        "0.3.0",
        _of_fit(_has_dates_to_forecast),
        "the command forecasts a row that is later than the examples",
    ),
]


def improved_since(release: str, parts: Sequence[Any]) -> list[str]:
    """Describe the improvements that came after `release` and concern any of these objects."""
    later = [each for each in IMPROVEMENTS if _numbers(each.release) > _numbers(release)]
    return [each.description for each in later if any(map(each.concerns, parts))]


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]
