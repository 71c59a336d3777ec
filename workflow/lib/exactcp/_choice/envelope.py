"""Which of many parabolas is the lowest, along an interval."""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import kernel


@kernel
def lower_envelope(a: Floats, b: Floats, c: Floats, low: float, high: float) -> tuple[Floats, Ints]:
    """Return where the lowest of a + 2b·v + c·v² changes between `low` and `high`, and the lowest in each part.

    A typical v is about 1. Each part's winner is found by comparing all a little way into it, so crossings that
    nearly coincide cannot hide one another. Far out, where only c counts, nothing changes any more.
    """
    # Two parabolas cross twice at most, so m of them give at most 2m − 1 parts.
    changes, winners, count = np.empty(2 * len(a)), np.empty(2 * len(a), dtype=np.int64), 0
    point, stop = min(max(low, -1e15), high), min(high, 1e15)
    while count < len(winners):
        inside, best, least = min(point + 1e-10 * (abs(point) + 1), (point + max(stop, point)) / 2), 0, np.inf
        for each in range(len(a)):
            value = a[each] + inside * (2 * b[each] + inside * c[each])
            if value < least:
                best, least = each, value
        if count == 0 or best != winners[count - 1]:
            changes[count], winners[count] = point, best
            count += 1
        point = np.inf
        for each in range(len(a)):
            # The difference falls through zero where its slope, 2(db + dc·v), is negative.
            da, db, dc = a[each] - a[best], b[each] - b[best], c[each] - c[best]
            discriminant = db * db - da * dc
            if discriminant > 0:
                root = np.sqrt(discriminant)
                crossing = da / (root - db) if db < 0 else -(db + root) / dc
                if inside <= crossing < point:
                    point = crossing
        if not inside < stop or not point < stop:
            break
    return changes[1:count], winners[:count]
