"""What a pilot has taught, kept in a file so that `load` need not learn it again.

This is no part of the format, but a cache beside the examples. Only the very code that wrote it reads it, and any other
learns afresh. It is data alone: objects are of the classes below, and none of their code runs to make them.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from exactcp._conformal.regions import Targets
from exactcp._estimators import full
from exactcp._jit.cache import source_stamp
from exactcp._pilot.boosting import Bins, Boosted, Gamma, Logistic, Squared
from exactcp._pilot.classification import ClassBlend
from exactcp._pilot.features import Category, Features, Scales
from exactcp._pilot.learners import Learners
from exactcp._pilot.metric import Covariance
from exactcp._pilot.neighbours import Cells
from exactcp._pilot.regression import TargetBlend
from exactcp._pilot.smooth import Smooth
from exactcp._pilot.spreads import Spreads
from exactcp._pilot.trees import LEAVES, Trees

_OF_BOOSTING = Bins, Boosted, Gamma, Logistic, Squared, Trees
_OTHERS = Category, ClassBlend, Covariance, Features, Learners, Scales, Smooth, Spreads, TargetBlend, Targets
_PARTS: dict[str, Any] = {part.__name__: part for part in (*_OF_BOOSTING, *_OTHERS)}
_MOST_NEIGHBOURS = 100


def _code() -> list[str]:
    """Return digests of all code that decides who is in a pilot, and what that teaches."""
    return [source_stamp(Path(file)) for file in (__file__, full.__file__)]


def blend_record(blend: ClassBlend | TargetBlend) -> dict[str, Any]:
    return {"code": _code(), "blend": _packed(blend)}


def restored_blend(record: dict[str, Any]) -> Any:
    """Return None if other code wrote the record."""
    return _unpacked(record["blend"]) if record["code"] == _code() else None


def _packed(value: Any) -> Any:
    """A pair of a name and fields stands for an object, so other sequences become lists."""
    if type(value) in _PARTS.values():
        return type(value).__name__, _packed(value._asdict() if hasattr(value, "_asdict") else vars(value))
    if isinstance(value, pd.DataFrame):
        return "frame", value.to_dict("list")
    if isinstance(value, dict):
        return {key: _packed(item) for key, item in value.items() if not isinstance(item, Cells)}
    return list(map(_packed, value)) if isinstance(value, list | tuple) else value


def _unpacked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unpacked(item) for key, item in value.items()}
    if not isinstance(value, tuple):
        return list(map(_unpacked, value)) if isinstance(value, list) else value
    name, fields = _unpacked(list(value))
    if name == "frame":
        return pd.DataFrame(fields)
    if issubclass(kind := _PARTS[name], tuple):
        return kind(**fields)
    vars(part := kind.__new__(kind)).update(fields)
    if not _is_sound(part):
        raise ValueError("what the pilot has taught does not fit together")
    if isinstance(part, Learners):
        part.cells = Cells(part.points)
    return part


def _is_sound(part: Any) -> bool:
    """Check what compiled loops take on trust. NumPy checks the rest as it goes."""
    if isinstance(part, Boosted):
        return part.start.shape == (part.start.size or 1, 1) and all(
            {array.shape for array in trees} == {(len(trees.steps), LEAVES)}
            and trees.columns.dtype == np.uint32
            and (trees.columns < len(part.bins.edges)).all()
            for trees in part.trees
        )
    if isinstance(part, Learners):
        return part.points.shape[1:] == part.map.shape[1:] and 0 < part.k <= min(len(part.points), _MOST_NEIGHBOURS)
    return True
