"""What a fit takes back, as fields of a record: its draw, and what its model has been taught."""

from typing import Any

import numpy as np

from exactcp._estimators.draw import ROLES, Draw
from exactcp._estimators.source import Lessons
from exactcp._storage.blends import blend_record, is_blend, restored_blend

Record = dict[str, Any]


def lessons_record(lessons: Lessons) -> Record:
    """A draw that took no sample follows from the examples. "learnt" holds the fits of the user's own models."""
    draw, taught = lessons
    record: Record = {"learnt": {}}
    if draw is not None and draw.is_sample:
        record["draw"] = {name: getattr(draw, name) for name in ("roles", "n_drawn", "is_pilot_apart", "by_cluster")}
    if is_blend(taught):
        record["cache"] = blend_record(taught)
    elif taught is not None:
        record["learnt"] = dict(taught)
    return record


def restored_lessons(record: Record) -> Lessons:
    taught = restored_blend(record["cache"]) if "cache" in record else record["learnt"]
    if "draw" in record:
        fields = record["draw"]
        return Lessons(_checked_draw(**fields), taught)
    # Format 1 has the roles of the examples that are not left out, and none where there are clusters.
    if "roles" in record:
        fields = record["roles"]
        return Lessons(_checked_draw(fields["of"], fields["n_drawn"], is_pilot_apart=True, by_cluster=False), taught)
    return Lessons(None, taught)


def _checked_draw(roles: Any, n_drawn: Any, is_pilot_apart: Any, by_cluster: Any) -> Draw:
    if roles.ndim != 1 or not np.isin(roles, ROLES).all():
        raise ValueError("the pilot does not match the rows")
    return Draw(roles.astype(np.int8), int(n_drawn), bool(is_pilot_apart), bool(by_cluster))
