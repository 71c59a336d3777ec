"""Find the regions of linear ridge regression from the few examples whose scores lie near the wanted rank.

By the update in `smoother`, a test row of leverage h that lies u from its prediction gives example i the score
|c_i + b_i·u|, where

    c_i = e_i / D_i,   b_i = −g_i / ((1 + h)·D_i),   D_i = 1 − h_i + g_i² / (1 + h).

The influence g_i of a regular example is the product z_i·rest of `primal`, so by the Cauchy–Schwarz inequality
g_i² ≤ ‖z_i‖²·h. That bounds |c_i| on both sides, and |b_i| by some B_i. Where B_i < 1, the example's exclusion (see
`regions`) is a ray on either side of the prediction, and that ray starts between

    earliest_i = |c_i| / (1 + B_i)   and   latest_i = (|c_i| + the width of a tie) / (1 − B_i).

The other examples get the bounds 0 and ∞. A region holds every u up to where the weight of the earliest starts reaches
the threshold, and none past where that of the latest does. Between these two points, a ray that surely starts before
the first always counts, and one that surely starts after the second never does. The examples that are left are the
*window*, and only their influences are computed. The test rows of a stratum that have like leverage share one window.
"""

import math
from collections.abc import Sequence

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.p_values import Reference
from exactcp._conformal.regions import Lines, Targets, regions
from exactcp._conformal.strata import Stratum
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.threads import blocks, stop_if_abandoned, stream_threads
from exactcp._ridge.primal import PrimalFit
from exactcp._ridge.smoother import Probe

# With fewer regular examples, or fewer pairs of these and test rows, the bounds cost more than they save.
_FEWEST_EXAMPLES, _FEWEST_PAIRS = 1000, 2**14
_ENTRIES_IN_TASK, _LINES_IN_CALL = 2**18, 2**16
# Past this share of the examples, copying the window's rows costs more than the influences of all.
_WIDEST_SHARE = 1 / 8
# More than underflow can take from a start.
_TINY = 1e-300


def window_pays(fit: PrimalFit, n_rows: int) -> bool:
    regular = len(fit.Y) - len(fit.smoother.leverage_points)
    return regular >= _FEWEST_EXAMPLES and regular * n_rows >= _FEWEST_PAIRS


class WindowedRegions:
    def __init__(self, fit: PrimalFit, residuals: Floats, targets: Targets) -> None:
        self.fit, self.smoother, self.residuals, self.targets = fit, fit.smoother, residuals, targets

    def regions(self, X: Floats, thresholds: Ints, reference: Reference, n_jobs: int) -> list[Sequence[Floats]]:
        """Return what `RegressionModel.regions` does."""

        def answer(task: tuple[int, Probe]) -> list[list[Floats]]:
            first, probe = task
            found: list[list[Floats]] = [[] for _ in probe.leverage]
            like = np.frexp(probe.leverage)[1] // 2
            for alike in (np.flatnonzero(like == each) for each in np.unique(like)):
                bounds = self.bounds(probe.take(alike))
                for rows in (alike[part] for _, part in reference.take(first + alike).by_group()):
                    shared, stratum = probe.take(rows), reference.stratum(first + rows[0])
                    earliest, latest = (starts[stratum.members] for starts in bounds)
                    for of_level in thresholds[first + rows].T:
                        of_rows = self._regions(shared, stratum, earliest, latest, of_level)
                        for row, region in zip(rows, of_rows, strict=True):
                            found[row] += region
            return found

        # BLAS rounds a row by its place in a block, so these are the blocks in which p-values see the rows.
        parts = self.fit.blocks(len(X), n_jobs, len(self.residuals))
        tasks = blocks(len(parts), _ENTRIES_IN_TASK // (self.fit.width * parts[0].stop), n_jobs)
        # Probes are many short calls, for which threads would only fight over the GIL, so the caller makes them.
        probes = ((parts[task.start].start, self._probe(X, parts[task])) for task in tasks)
        return [row for found in stream_threads(answer, probes, min(n_jobs, len(tasks))) for row in found]

    def _probe(self, X: Floats, parts: list[slice]) -> Probe:
        return Probe(*map(np.concatenate, zip(*(self.fit.probe(X[rows]) for rows in parts), strict=True)))

    def bounds(self, probe: Probe) -> tuple[Floats, Floats]:
        """Return the earliest and the latest start of each example's exclusion, for any of these rows."""
        smoother, targets, h = self.smoother, self.targets, probe.leverage
        # The rounding of an influence, like that of a leverage, grows with the factor's condition.
        margin = 1.001 + self.fit.width**2 * self.fit.rounding
        earliest, latest = np.empty((2, len(self.residuals)))
        _fill_bounds(
            self.residuals,
            smoother.first_leverage,
            smoother.one_minus_h,
            targets,
            margin * (np.sqrt(h) / (1 + h)).max(),
            margin**2 * (h / (1 + h)).max(),
            np.abs(probe.predictions).max(),
            earliest,
            latest,
        )
        earliest[smoother.leverage_points], latest[smoother.leverage_points] = 0, np.inf
        return earliest, latest

    def _regions(
        self, probe: Probe, stratum: Stratum, earliest: Floats, latest: Floats, thresholds: Ints
    ) -> list[Sequence[Floats]]:
        inside, passed = _find_window(earliest, latest, stratum, thresholds)
        smoother, window = self.smoother, inside if isinstance(stratum.members, slice) else stratum.members[inside]
        basis, slot, own = smoother.basis[window], smoother.slot[window], self.targets.values[window]
        residuals, before, slotted = self.residuals[window], smoother.one_minus_h[window], np.flatnonzero(slot >= 0)
        found, most = [], min(_LINES_IN_CALL // max(len(slot), 1), len(probe.leverage))
        own, weights = np.tile(own, most or 1), np.tile(stratum.weights[inside], most or 1)
        for rows in blocks(len(probe.leverage), max(most, 8)):
            influences = probe.direction[rows] @ basis.T
            influences[:, slotted] = probe.dense[rows, slot[slotted]]
            for some in blocks(len(influences), most):
                stop_if_abandoned()
                pulls = influences[some] / (1 + probe.leverage[rows][some, None])
                after = before + influences[some] * pulls
                lines = Lines(
                    self.targets,
                    probe.predictions[rows][some, 0],
                    np.arange(len(pulls) + 1) * len(slot),
                    (residuals / after).ravel(),
                    (-pulls / after).ravel(),
                    own[: pulls.size],
                    weights[: pulls.size],
                )
                found += regions(lines, thresholds[rows][some, None] - passed)
        return found


def _find_window(earliest: Floats, latest: Floats, stratum: Stratum, thresholds: Ints) -> tuple[Ints | slice, int]:
    """Return the examples of the window, and the weight of those before it, whose scores surely lie below the row's."""
    if len(latest):
        is_before = latest < stratum.value_at(earliest, thresholds.min())
        window = np.flatnonzero(~is_before & (earliest <= stratum.value_at(latest, thresholds.max())))
        if len(window) <= _WIDEST_SHARE * len(latest):
            return window, stratum.weight_of(is_before)
    return slice(None), 0


@bare_kernel
def _fill_bounds(
    residuals: Floats,
    lengths: Floats,
    one_minus_h: Floats,
    targets: Targets,
    pull: float,
    growth: float,
    prediction: float,
    earliest: Floats,
    latest: Floats,
) -> None:
    """`lengths` holds each ‖z_i‖². The three numbers bound √h / (1 + h), h / (1 + h) and the size of a prediction."""
    own, tolerance, size = targets.values, targets.tolerance, prediction + targets.spread
    for i in range(len(residuals)):
        length, residual = max(lengths[i], 0.0) + 1e-12, abs(residuals[i])
        # The last term covers the rounding here and in the exclusion itself.
        slope, largest = math.sqrt(length) * pull / one_minus_h[i] + 1e-12, residual / one_minus_h[i]
        early = residual / ((one_minus_h[i] + length * growth) * (1 + slope))
        late = (largest + tolerance * (abs(own[i]) + largest + size)) / (1 - slope)
        earliest[i], latest[i] = (early - _TINY, late + _TINY) if slope < 0.9 else (0.0, np.inf)
