"""What a pilot has taught, kept in a file so that `load` need not learn it again.

This is no part of the format, but a cache beside the examples. Only the very code that wrote it reads it, and any other
learns afresh. It is data alone: objects are of the classes that are marked `storable`, and none of their code runs to
make them.
"""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from exactcp._estimators import full_fit
from exactcp._jit.cache import source_stamp
from exactcp._pilot.storable import STORABLE
from exactcp.measures import _auto, _auto_residual


def _code() -> list[str]:
    """Return digests of all code that decides what a pilot sees, and what it teaches."""
    files = __file__, full_fit.__file__, _auto.__file__, _auto_residual.__file__
    return [source_stamp(Path(file)) for file in files]


def is_blend(taught: Any) -> bool:
    return type(taught) in STORABLE.values()


def blend_record(blend: Any) -> dict[str, Any]:
    return {"code": _code(), "blend": _packed(blend)}


def restored_blend(record: dict[str, Any]) -> Any:
    """Return None if other code wrote the record."""
    return _unpacked(record["blend"]) if record["code"] == _code() else None


def _packed(value: Any) -> Any:
    """A pair of a name and fields stands for an object, so other sequences become lists."""
    if type(value) in STORABLE.values():
        return type(value).__name__, _packed(_fields_of(value))
    if isinstance(value, pd.DataFrame):
        return "frame", value.to_dict("list")
    if isinstance(value, dict):
        return {key: _packed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_packed(item) for item in value]
    return value


def _fields_of(part: Any) -> dict[str, Any]:
    if isinstance(part, tuple):
        return part._asdict()  # type: ignore[attr-defined]
    if is_dataclass(part):
        return {field.name: getattr(part, field.name) for field in fields(part)}
    return vars(part)


def _unpacked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unpacked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unpacked(item) for item in value]
    if isinstance(value, tuple):
        name, packed = value
        return _object_of(name, _unpacked(packed))
    return value


def _object_of(name: str, values: dict[str, Any]) -> Any:
    if name == "frame":
        return pd.DataFrame(values)
    kind = STORABLE[name]
    if issubclass(kind, tuple):
        part = kind(**values)
    else:
        part = kind.__new__(kind)
        if is_dataclass(kind):
            # Nothing but fields, so that a file cannot plant what is worked out from those.
            values = {field.name: values[field.name] for field in fields(kind)}
        vars(part).update(values)
    # Compiled loops take some things on trust. NumPy checks the rest as it goes.
    if hasattr(kind, "is_sound") and not kind.is_sound(part):
        raise ValueError("what the pilot has taught does not fit together")
    return part
