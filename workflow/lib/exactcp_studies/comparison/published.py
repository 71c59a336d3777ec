"""The MNIST results of Cherubin, Chatzikokolakis and Jaggi (ICML 2021). For comparison only."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_MINUTE, _HOUR = 60, 3600


@dataclass(frozen=True)
class Published:
    cp_fuzziness: float = math.nan
    cp_fuzziness_sd: float = math.nan
    icp_fuzziness: float = math.nan
    fuzziness_welch_p: float = math.nan
    cp_training_seconds: float = math.nan
    cp_prediction_seconds: float = math.nan
    icp_training_seconds: float = math.nan
    icp_prediction_seconds: float = math.nan


# fmt: off
_RESULTS = [
    ({"type": "knn", "k": 1}, Published(
        0.00047120788727595, 0.00105315320622, 0.000645876, 4.6e-23,
        34 * _MINUTE + 5, 7 * _HOUR + 9 * _MINUTE, 22 * _MINUTE + 58, 2 * _HOUR + 38 * _MINUTE,
    )),
    ({"type": "simplified_knn", "k": 15}, Published(
        0.04998261343792418, 0.07151025197074, 0.0568424, 3.9e-11,
        29, 4 * _HOUR + 36 * _MINUTE, 3 * _MINUTE + 47, _HOUR + 38 * _MINUTE,
    )),
    ({"type": "knn", "k": 15}, Published(
        0.00066369134588498, 0.00124782951798, 0.000982005, 5.8e-50,
        34 * _MINUTE + 17, 7 * _HOUR + 21 * _MINUTE, 20 * _MINUTE + 25, 2 * _HOUR + 29 * _MINUTE,
    )),
    ({"type": "kde", "bandwidth": 1}, Published(
        0.04250649711393699, 0.06775728672897, 0.167913, 0.0,
        _HOUR + 17 * _MINUTE, 29 * _HOUR + 13 * _MINUTE, _HOUR + 30 * _MINUTE, 6 * _HOUR + 13 * _MINUTE,
    )),
    # The authors' full forest ran into their 48-hour timeout.
    ({"type": "bootstrap", "n_estimators": 10}, Published(
        cp_training_seconds=48, icp_training_seconds=21, icp_prediction_seconds=_HOUR + 25 * _MINUTE,
    )),
]
# fmt: on


def is_papers_mnist(source: Mapping[str, Any]) -> bool:
    """Whether a data set is MNIST with the official split and raw pixels."""
    defaults = {"shuffle": False, "scaling": "none"}
    return {**defaults, **source} == {**defaults, "builtin": "mnist"}


def published(source: Mapping[str, Any], entry: Mapping[str, Any]) -> Published:
    """Return the paper's row for this data set and these settings, whatever their names; else blanks."""
    if is_papers_mnist(source):
        default = {"metric": "euclidean"}
        for settings, row in _RESULTS:
            if {**default, **entry} == {**default, **settings}:
                return row
    return Published()
