"""How an estimator, a stream or a monitor keeps what it knows: as one object that is never changed, but swapped whole.

Other packages reach that object through these functions alone.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any
from weakref import WeakKeyDictionary

from sklearn.base import BaseEstimator

from exactcp._jit.threads import one_blas_thread

# Kept beside the holders and not in them, since a lock can be neither copied nor pickled.
_WRITERS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


class Holder(BaseEstimator):
    _state: Any

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")


@contextmanager
def taking_turns(holder: Holder) -> Iterator[None]:
    """Let writers take turns. Each ends by swapping the state, so one that fails has changed nothing."""
    with _WRITERS.setdefault(holder, RLock()), one_blas_thread():
        yield


def held_by(holder: Holder) -> Any:
    """Return None if it has not been fitted or used."""
    return vars(holder).get("_state")


def hold(holder: Holder, state: Any) -> None:
    holder._state = state


def copy_holding(holder: Any, state: Any) -> Any:
    """Return a copy that has the same parameters, and holds this state unless that is None."""
    other = copy.copy(holder)
    if state is not None:
        hold(other, state)
    return other


def other_attributes(holder: Any) -> dict[str, Any]:
    """Return all but the state: the parameters, and whatever a user has added."""
    return {name: value for name, value in vars(holder).items() if name != "_state"}
