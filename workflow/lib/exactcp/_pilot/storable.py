"""The classes that make up what a pilot has taught. A saved model may hold their fields as data, and no other's."""

from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type)

STORABLE: dict[str, Any] = {}


def storable(kind: Kind) -> Kind:
    """Mark a class whose fields are plain values, arrays or other such objects.

    If compiled loops take its fields on trust, give it a method `is_sound`, which `load` asks.
    """
    STORABLE[kind.__name__] = kind
    return kind
