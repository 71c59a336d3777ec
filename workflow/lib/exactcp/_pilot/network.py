"""Small neural networks as a trend. They follow smooth functions of many columns, which trees and neighbours do badly.

Each network leaves out a part of the pilot, and they stop when they predict those parts best. All are trained at once,
as stacks of matrices, by AdamW (Loshchilov and Hutter, 2019). Each input has a learnt gain that is pulled toward zero,
so that columns which say nothing fade. For a target they learn nine quantiles, whose mean no wild row can move far.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import sum_kernel
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._pilot.features import softened, tempered
from exactcp._pilot.storable import storable
from exactcp._pilot.trend import Fits, Inputs, Lesson, Trend

_HIDDEN = (32, 32, 32)
_BATCH = 64
_RATE, _DECAY, _GAIN_PULL = 0.02, 0.2, 0.05
_WARM_UP_STEPS, _STEPS_A_CHECK, _MOST_HELD = 30, 25, 200
_QUANTILES = ((np.arange(9) + 0.5) / 9).astype(np.float32)


@sum_kernel
def _activate(sums: Any, slopes: Any) -> None:
    """Turn each sum z into z·(1 + z/√(4 + z²))/2, a smooth ramp that needs no exponential, and write its slope."""
    half, two, four = np.float32(0.5), np.float32(2), np.float32(4)
    for place in range(len(sums)):
        z = sums[place]
        inverse = np.float32(1) / np.sqrt(four + z * z)
        gate = half + half * z * inverse
        sums[place] = z * gate
        slopes[place] = gate + two * z * inverse * inverse * inverse


@sum_kernel
def _adam_step(state: Any, rate: Any, warmth: Any) -> None:
    """`warmth` is the share of the running square that real gradients make up."""
    values, gradient, mean, square, decays = state[0], state[1], state[2], state[3], state[4]
    tiny = np.float32(1e-20)  # keeps what fades from becoming subnormal, which is slow
    for place in range(len(values)):
        mean[place] += np.float32(0.1) * (gradient[place] - mean[place]) + tiny
        square[place] += np.float32(0.05) * (gradient[place] * gradient[place] - square[place]) + tiny
        change = mean[place] / (np.sqrt(square[place] / warmth) + np.float32(1e-8))
        values[place] -= rate * (change + decays[place] * values[place])


@storable
class _Layers(NamedTuple):
    """The first axis of each array is that of the networks."""

    gains: Floats
    weights: list[Floats]
    biases: list[Floats]

    @classmethod
    def within(cls, flat: Floats, widths: list[int]) -> Self:
        """Return views of an array (networks, `size`)."""
        shapes = [(1, widths[0]), *pairwise(widths), *((1, width) for width in widths[1:])]
        parts = np.split(flat, np.cumsum(np.prod(shapes, axis=1))[:-1], axis=1)
        arrays = [part.reshape(len(flat), *shape) for part, shape in zip(parts, shapes, strict=True)]
        return cls(arrays[0], arrays[1 : len(widths)], arrays[len(widths) :])

    @staticmethod
    def size(widths: list[int]) -> int:
        return sum(widths) + sum(inputs * outputs for inputs, outputs in pairwise(widths))

    def forward(self, x: Floats) -> tuple[list[Floats], list[Floats], Floats]:
        """Return what each layer takes, the slopes of the hidden layers, and the outputs."""
        taken, slopes = [x * self.gains], []
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            sums = taken[-1] @ weights
            sums += biases
            slopes.append(np.empty_like(sums))
            _activate(sums.ravel(), slopes[-1].ravel())
            taken.append(sums)
        return taken, slopes, taken[-1] @ self.weights[-1] + self.biases[-1]

    def backward(self, x: Floats, taken: list[Floats], slopes: list[Floats], by_output: Floats, found: Self) -> None:
        """Write the gradient of a loss into `found`, from its gradient in the outputs."""
        ones = np.ones((1, x.shape[1]), x.dtype)
        for layer in reversed(range(len(self.weights))):
            np.matmul(taken[layer].swapaxes(1, 2), by_output, out=found.weights[layer])
            np.matmul(ones, by_output, out=found.biases[layer])
            by_output = by_output @ self.weights[layer].swapaxes(1, 2).copy()
            by_output *= slopes[layer - 1] if layer else x
        np.matmul(ones, by_output, out=found.gains)


@storable
class _OfTarget:
    """The outputs are quantiles, under the pinball loss."""

    most_checks = 60

    def start(self, Y: Floats) -> Floats:
        return np.quantile(Y, _QUANTILES)

    def gradient(self, outputs: Floats, Y: Floats) -> Any:
        return (outputs > Y) - _QUANTILES

    def losses(self, outputs: Floats, Y: Floats) -> Floats:
        return (outputs - Y) * self.gradient(outputs, Y)

    def means(self, outputs: Floats) -> Floats:
        return outputs.mean(axis=-1, keepdims=True)


@storable
class _OfClasses:
    """The outputs are log odds, under the cross-entropy. Of two classes, there is the second alone."""

    most_checks = 32  # labels tell less than targets, so more steps gain nothing

    def start(self, Y: Floats) -> Floats:
        shares = Y.mean(axis=0) + 1e-3
        return np.log(shares) if len(shares) > 1 else np.log(shares / (1.002 - shares))

    def gradient(self, outputs: Floats, Y: Floats) -> Floats:
        return self.means(outputs) - Y

    def losses(self, outputs: Floats, Y: Floats) -> Floats:
        return self.gradient(outputs, Y) ** 2

    def means(self, outputs: Floats) -> Floats:
        return softmax(outputs, axis=-1) if outputs.shape[-1] > 1 else 0.5 + 0.5 * np.tanh(outputs / 2)


def _trained(x: Any, Y: Any, parts: Ints, gains: Floats, aim: Any, rng: np.random.Generator) -> _Layers:
    start = aim.start(Y)
    widths = [x.shape[1], *_HIDDEN, len(start)]
    n_networks = parts.max() + 1
    state = np.zeros((5, n_networks, _Layers.size(widths)), np.float32)
    values, gradient, _, _, decays = state
    layers, found = _Layers.within(values, widths), _Layers.within(gradient, widths)
    layers.gains[:] = gains
    layers.biases[-1][:] = start
    for weights in layers.weights[:-1]:
        weights[:] = rng.normal(size=weights.shape) / np.sqrt(weights.shape[1])
    for of_weights in _Layers.within(decays, widths).weights:
        of_weights[:] = _DECAY

    n_steps = _STEPS_A_CHECK * min(math.isqrt(len(x)), aim.most_checks)
    batches = np.stack([rng.choice(np.flatnonzero(parts != k), (n_steps, _BATCH)) for k in range(n_networks)], axis=1)
    n_held = min(len(x) // n_networks, _MOST_HELD)
    held = np.stack([np.resize(np.flatnonzero(parts == k), n_held) for k in range(n_networks)])
    least_loss, best = np.inf, values.copy()
    for step, rows in enumerate(batches, 1):
        batch = x[rows]
        taken, slopes, outputs = layers.forward(batch)
        layers.backward(batch, taken, slopes, aim.gradient(outputs, Y[rows]), found)
        rate = np.float32(_RATE * min(step / _WARM_UP_STEPS, 1) * (1 + np.cos(np.pi * step / n_steps)) / 2)
        _adam_step(state.reshape(len(state), -1), rate, np.float32(1 - 0.95**step))
        layers.gains[:] -= layers.gains.clip(-_GAIN_PULL * rate, _GAIN_PULL * rate)
        if step % _STEPS_A_CHECK == 0:
            loss = aim.losses(layers.forward(x[held])[-1], Y[held]).mean()
            if loss < least_loss:
                least_loss, best = loss, values.copy()
            stop_if_abandoned()
    return _Layers.within(best.astype(float), widths)


@storable
@dataclass(frozen=True)
class Network(Trend):
    name = "network"
    gives_probabilities = True

    columns: Ints  # of the scaled ones
    layers: _Layers
    aim: Any

    @classmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, Fits]:
        scaled = lesson.first_rows.scaled
        columns = lesson.main_columns
        gains = 0.7 * np.sqrt(len(columns)) * tempered(lesson.importances[columns])

        aim = _OfClasses() if lesson.has_classes else _OfTarget()
        x = softened(scaled[:, columns]).astype(np.float32)
        Y = lesson.Y[: len(x)].astype(np.float32)
        layers = _trained(x, Y, lesson.parts[: len(x)], gains, aim, np.random.default_rng(lesson.seed))

        network = cls(columns, layers, aim)
        by_part = np.hstack([network._by_part(scaled[rows]) for rows in blocks(len(x), 512)])
        return network, Fits(by_part[lesson.parts[: len(x)], np.arange(len(x))], by_part)

    def _by_part(self, scaled: Floats) -> Floats:
        return self.aim.means(self.layers.forward(softened(scaled[:, self.columns]))[-1])

    def predict(self, rows: Inputs) -> Floats:
        return self._by_part(rows.scaled).mean(axis=0)
