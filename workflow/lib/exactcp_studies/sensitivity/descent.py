"""The gradient descent of umap-learn 0.5, for many layouts of the same points at once.

Each step of a descent needs the one before, but steps of different layouts are independent. So each layout gets a lane
of the vector registers, and takes umap-learn's own steps in their order. It ends at the same positions, bit for bit.

Most of a step's time would go into the power in its force, so a rough power stands in for it. The true force is then
within `_DOUBT` of the rough one. A new position is a monotone function of the force, rounded to float32. Where both
ends of that range give the same position, so does the true force; elsewhere the true force is computed.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactcp._hooks import bare_kernel, inline_kernel
from exactcp_studies.sensitivity.power import RELATIVE_ERROR, multiply_add, rough_power

MOST_LAYOUTS = 64
_PUSHES = 5  # random points that repel an edge's head, for each time that the edge pulls
# A pull has the power above and below the line, and a few roundings.
_DOUBT = 2.5 * RELATIVE_ERROR
# One record, so that the compiler can see that its arrays do not overlap. `x` and `y` are the head's position.
_LANES = np.dtype(
    [(name, np.int64, MOST_LAYOUTS) for name in ("due", "first", "head", "other", "pushes", "r0", "r1", "r2")]
    + [(name, np.float64, MOST_LAYOUTS) for name in ("force", "doubt")]
    + [(name, np.float32, MOST_LAYOUTS) for name in ("x", "y", "other_x", "other_y", "square")]
)


class Start(NamedTuple):
    """What umap-learn hands its optimizer. An edge pulls its `head` and `tail` together once in `period` epochs."""

    positions: NDArray[np.float32]
    head: NDArray[np.int32]
    tail: NDArray[np.int32]
    period: NDArray[np.float64]
    rng_state: NDArray[np.int64]


class _Graph(NamedTuple):
    """All layouts as one, with the points and edges of each after those of the one before."""

    positions: NDArray[np.float32]
    rng: NDArray[np.int64]
    ends: NDArray[np.int32]
    bounds: NDArray[np.int64]  # of each layout's edges
    period: NDArray[np.float64]
    next_pull: NDArray[np.float64]
    next_push: NDArray[np.float64]
    queue: NDArray[np.uint32]  # from each bound on, the head, tail and pushes of the edges that pull in this epoch


def descend(starts: Sequence[Start], a: float, b: float, repulsion: float, epochs: int) -> list[NDArray[np.float32]]:
    """Return the final positions of each layout. `a` and `b` shape UMAP's curve of closeness in the plane."""
    if len(starts) > MOST_LAYOUTS:
        raise ValueError(f"At most {MOST_LAYOUTS} layouts can be made together; got {len(starts)}.")
    n = len(starts[0].positions)
    positions = np.concatenate([start.positions for start in starts])
    # Each point has a generator of its own, seeded by where it starts.
    rng = np.repeat([start.rng_state for start in starts], n, axis=0) + positions[:, :1].astype(float).view(np.int64)
    ends = np.concatenate([np.column_stack([start.head, start.tail]) + n * each for each, start in enumerate(starts)])
    bounds = np.cumsum([0, *(len(start.head) for start in starts)])
    period = np.concatenate([start.period for start in starts])
    graph = _Graph(
        positions, rng, ends, bounds, period, period.copy(), period / _PUSHES, np.empty((len(ends), 3), np.uint32)
    )
    # Aligned, so that no vector straddles two cache lines.
    memory = np.zeros(_LANES.itemsize + 64, np.uint8)
    lanes = memory[-memory.ctypes.data % 64 :][: _LANES.itemsize].view(_LANES)
    for epoch in range(epochs):
        _run_epoch(graph, lanes, a, b, repulsion, 1 - max(epoch - 1, 0) / epochs, epoch)
    return np.split(positions, len(starts))


@bare_kernel
def _run_epoch(graph: _Graph, record: NDArray, a: float, b: float, repulsion: float, rate: float, epoch: int) -> None:
    lanes, positions, layouts = record[0], graph.positions, len(graph.bounds) - 1
    n = len(positions) // layouts
    turns = 0
    for layout in range(layouts):
        lanes.due[layout] = _queue_edges(graph, layout, epoch)
        turns = max(turns, lanes.due[layout])
    for turn in range(turns):
        used, most_pushes = _load_edges(graph, lanes, n, turn)
        # Whole vectors. What the spare lanes compute is never stored.
        padded = (used + 7) // 8 * 8
        _move(lanes, padded, a, b, -2 * b * a, rate, True)
        for lane in range(used):
            other = np.uintp(lanes.other[lane])
            positions[other, 0], positions[other, 1] = lanes.other_x[lane], lanes.other_y[lane]
        for push in range(most_pushes):
            _draw_others(lanes, padded, n, push)
            for lane in range(used):
                other = np.uintp(lanes.other[lane])
                lanes.other_x[lane], lanes.other_y[lane] = positions[other, 0], positions[other, 1]
            _move(lanes, padded, a, b, 2 * b * repulsion, rate, False)
        for lane in range(used):
            head = np.uintp(lanes.head[lane])
            positions[head, 0], positions[head, 1] = lanes.x[lane], lanes.y[lane]
            graph.rng[head, 0], graph.rng[head, 1], graph.rng[head, 2] = lanes.r0[lane], lanes.r1[lane], lanes.r2[lane]


@inline_kernel
def _queue_edges(graph: _Graph, layout: int, epoch: int) -> int:
    """Queue a layout's edges that pull in this epoch, and return their number."""
    first = end = graph.bounds[layout]
    for edge in range(first, graph.bounds[layout + 1]):
        graph.queue[np.uintp(end), 0] = edge
        end += graph.next_pull[np.uintp(edge)] <= epoch
    for place in range(np.uintp(first), np.uintp(end)):
        edge = graph.queue[place, 0]
        graph.next_pull[edge] += graph.period[edge]
        push_period = graph.period[edge] / _PUSHES
        pushes = int((epoch - graph.next_push[edge]) / push_period)
        graph.next_push[edge] += pushes * push_period
        graph.queue[place, 0], graph.queue[place, 1] = graph.ends[edge, 0], graph.ends[edge, 1]
        graph.queue[place, 2] = pushes
    return end - first


@inline_kernel
def _load_edges(graph: _Graph, lanes: Any, n: int, turn: int) -> tuple[int, int]:
    """Give a lane to each layout's next edge that is due. Return the lanes used, and the most pushes of any."""
    lane = most_pushes = 0
    for layout in range(len(graph.bounds) - 1):
        if turn < lanes.due[layout]:
            place = np.uintp(graph.bounds[layout] + turn)
            head, tail, pushes = graph.queue[place, 0], graph.queue[place, 1], graph.queue[place, 2]
            lanes.first[lane], lanes.head[lane], lanes.other[lane], lanes.pushes[lane] = layout * n, head, tail, pushes
            lanes.x[lane], lanes.y[lane] = graph.positions[head, 0], graph.positions[head, 1]
            lanes.other_x[lane], lanes.other_y[lane] = graph.positions[tail, 0], graph.positions[tail, 1]
            lanes.r0[lane], lanes.r1[lane], lanes.r2[lane] = graph.rng[head, 0], graph.rng[head, 1], graph.rng[head, 2]
            lane, most_pushes = lane + 1, max(most_pushes, pushes)
    return lane, most_pushes


@inline_kernel
def _draw_others(lanes: Any, used: int, n: int, push: int) -> None:
    """Draw by L'Ecuyer's Tausworthe generator. A lane with no push left gets its own head, which moves nothing."""
    for lane in range(used):
        r0, r1, r2, due = lanes.r0[lane], lanes.r1[lane], lanes.r2[lane], push < lanes.pushes[lane]
        next0, next1, next2 = _shift(r0, 2, 12, 13, 19), _shift(r1, 8, 4, 2, 25), _shift(r2, 16, 17, 3, 11)
        lanes.r0[lane] = next0 if due else r0
        lanes.r1[lane] = next1 if due else r1
        lanes.r2[lane] = next2 if due else r2
        # The remainder by n, which vectors lack for integers. Adding a half keeps the quotient clear of rounding.
        number = np.float64(np.int32(next0 ^ next1 ^ next2))
        drawn, head = lanes.first[lane] + np.int32(number - n * np.floor((number + 0.5) * (1 / n))), lanes.head[lane]
        lanes.other[lane] = drawn if due else head


@inline_kernel
def _shift(state: int, lowest_kept: int, up: int, across: int, down: int) -> int:
    return (((state & -lowest_kept) << up) & 0xFFFFFFFF) ^ ((((state << across) & 0xFFFFFFFF) ^ state) >> down)


@inline_kernel
def _move(lanes: Any, used: int, a: float, b: float, strength: float, rate: float, pulls: bool) -> None:
    """Pull each lane's two points together, or push its head away from the other."""
    for lane in range(used):
        dx, dy = lanes.x[lane] - lanes.other_x[lane], lanes.y[lane] - lanes.other_y[lane]
        square = multiply_add(dy, dy, dx * dx)
        power = rough_power(square, b)
        force = _force(square, power, power / square, a, strength, pulls)
        lanes.square[lane] = square
        lanes.force[lane] = force if (square > 0) & (lanes.other[lane] != lanes.head[lane]) else 0.0
    doubts = 0
    for lane in range(used):
        doubt = _in_doubt(lanes.x[lane], lanes.other_x[lane], lanes.force[lane], rate, pulls)
        doubt |= _in_doubt(lanes.y[lane], lanes.other_y[lane], lanes.force[lane], rate, pulls)
        lanes.doubt[lane] = doubt
        doubts += doubt
    for lane in range(used if doubts else 0):
        if lanes.doubt[lane]:
            exact = np.float64(lanes.square[lane])
            lanes.force[lane] = _force(exact, exact**b, exact ** (b - 1), a, strength, pulls)
    for lane in range(used):
        lanes.x[lane], lanes.other_x[lane] = _moved(lanes.x[lane], lanes.other_x[lane], lanes.force[lane], rate)
        lanes.y[lane], lanes.other_y[lane] = _moved(lanes.y[lane], lanes.other_y[lane], lanes.force[lane], rate)


@inline_kernel
def _force(square: float, power: float, slope: float, a: float, strength: float, pulls: bool) -> float:
    """`square` is the squared distance, `power` is that to the b, and `slope` to the b − 1."""
    return strength * slope / (a * power + 1) if pulls else strength / ((0.001 + square) * (a * power + 1))


@inline_kernel
def _in_doubt(head: float, other: float, force: float, rate: float, pulls: bool) -> bool:
    low, high = _moved(head, other, force * (1 - _DOUBT), rate), _moved(head, other, force * (1 + _DOUBT), rate)
    return (low[0] != high[0]) | (pulls & (low[1] != high[1]))


@inline_kernel
def _moved(head: float, other: float, force: float, rate: float) -> tuple[np.float32, np.float32]:
    step = min(max(force * (head - other), -4.0), 4.0) * rate
    return np.float32(head + step), np.float32(other - step)
