"""The benchmark's clock. The sides of a comparison take turns, so that a slow spell of the machine falls on all."""

import resource
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from time import perf_counter, process_time
from typing import NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from exactcp_studies.stopwatch import when_warm

Name = TypeVar("Name")
Call = Callable[[], object]

_LONG_SECONDS = 1


class Turn(NamedTuple):
    """The mean times of a side's calls in one round. A mean also counts work that is done only now and then."""

    round: int
    seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Clock:
    rounds: int
    enough_seconds: float  # a quick call is repeated for this long, over all the rounds
    most_seconds: float  # a side sits out the remaining rounds once its turns add up to this
    most_calls: int = 1000  # in one turn

    def take_turns(self, sides: Mapping[Name, Call]) -> Iterator[tuple[Name, Turn]]:
        """Time the sides in their order, round after round. Compiling is not counted."""
        spent = dict.fromkeys(sides, 0.0)
        # A limit holds only for the libraries that are loaded when it is set.
        with threadpool_limits(1):
            for number in range(self.rounds):
                for name, call in sides.items():
                    if number == 0 or spent[name] < self.most_seconds:
                        turn = self._turn(call, number)
                        spent[name] += turn.seconds
                        yield name, turn

    def _turn(self, call: Call, number: int) -> Turn:
        seconds, cpu_seconds = when_warm(_time, call)
        calls = 1
        if number == 0 and seconds < _LONG_SECONDS:
            # A quick first call may be mostly cold caches and lazy imports.
            seconds, cpu_seconds = when_warm(_time, call)
        while seconds < self.enough_seconds / self.rounds and calls < self.most_calls:
            wall, cpu = when_warm(_time, call)
            seconds, cpu_seconds, calls = seconds + wall, cpu_seconds + cpu, calls + 1
        return Turn(number, seconds / calls, cpu_seconds / calls)


def _time(call: Call) -> tuple[float, float]:
    cpu_start, start = _cpu_seconds(), perf_counter()
    call()
    return perf_counter() - start, _cpu_seconds() - cpu_start


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + children.ru_utime + children.ru_stime
