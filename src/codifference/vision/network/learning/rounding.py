"""From a network in floats to the chip's powers of two, a layer at a time.

Each unit is first scaled to suit the weights that the chip has. Its weights are then rounded one
by one, and each error is passed on to the inputs that move with that one. The layers behind it
learn a little more, from what the rounded layer now gives.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import cholesky

from codifference.golden.network.layers import (
    BIAS_BITS,
    HIDDEN_MAXIMUM,
    MAX_HIDDEN_SHIFT,
    WEIGHTS,
    Layer,
    Layers,
)
from codifference.support.arrays import Flags, Floats, Integers, Values
from codifference.vision.network.learning.descent import RATE, Learner

_LEVELS = np.array(WEIGHTS, float)
# The gains that are tried for a unit, as multiples of the one that gives its weights this RMS.
_TRIALS, _USUAL_WEIGHT = 2 ** (-np.arange(10) / 8), 4.0
# A hidden value may saturate on this share of cells.
_SATURATED = 0.0005
_SAMPLED_CELLS = 8000
# Errors are passed on within blocks of so many inputs, which bounds the work for a wide window.
_BLOCK = 512
# After each hidden layer: the share of the training's steps, and of its rate.
_MORE_STEPS, _MORE_RATE = 1 / 12, 0.2


class Rounded(NamedTuple):
    layers: Layers
    floats: tuple[tuple[Values, Values], ...]
    gains: Floats  # for each output, the score that stands for one


class _Inputs(NamedTuple):
    """What a layer's inputs are like."""

    cells: Values  # (sampled cells, window height · width · inputs)
    mean: Floats

    @classmethod
    def of(cls, values: Integers, inside: Flags, shape: Sequence[int]) -> "_Inputs":
        height, width = shape[1:3]
        padded = np.pad(values, [(0, 0), (height // 2,) * 2, (width // 2,) * 2, (0, 0)])
        windows = np.moveaxis(sliding_window_view(padded, (height, width), (1, 2)), 3, -1)
        places = np.argwhere(inside)
        places = places[np.linspace(0, len(places) - 1, _SAMPLED_CELLS).astype(int)]
        cells = windows[*places.T].reshape(len(places), -1).astype(np.float32)
        return cls(cells, cells.mean(axis=0, dtype=float))

    def rounded(self, rows: Floats) -> tuple[Floats, Floats]:
        """Rows of weights as powers of two, and the variance of the error that each then makes."""
        result, errors = np.empty_like(rows), np.zeros(len(rows))
        order = np.argsort(-self.cells.var(axis=0), kind="stable")
        for block in np.array_split(order, -(-len(order) // _BLOCK)):
            centred = self.cells[:, block] - self.mean[block]
            covariance = centred.T @ centred / len(centred)
            covariance += (0.001 * covariance.diagonal().mean() + 0.1) * np.eye(len(block))
            spread, weights = cholesky(np.linalg.inv(covariance)), rows[:, block].T.copy()
            for k, weight in enumerate(weights):
                nearest = _LEVELS[np.searchsorted((_LEVELS[1:] + _LEVELS[:-1]) / 2, weight)]
                error = (weight - nearest) / spread[k, k]
                weights[k + 1 :] -= np.outer(spread[k, k + 1 :], error)
                result[:, block[k]] = nearest
                errors += error**2
        return result, errors

    def best(
        self, weights: Floats, gains: Floats, *, shared: bool = False
    ) -> tuple[Floats, Floats]:
        """The rounded weights and each unit's gain, from `gains` (trials, units)."""
        rows, errors = self.rounded((gains[..., None] * weights).reshape(gains.size, -1))
        errors = errors.reshape(gains.shape) / gains**2
        trial = (errors.sum(axis=1, keepdims=True) if shared else errors).argmin(axis=0)
        units = np.arange(len(weights))
        return rows.reshape(*gains.shape, -1)[trial, units], gains[trial, units]


def round_network(
    learner: Learner, steps: int, logits: int, other_gains: Sequence[float] = ()
) -> Rounded:
    """The first outputs are `logits`, with one gain. Any others share one of `other_gains`."""
    before = [learner.layer(index) for index in range(learner.depth)]
    values, inside = learner.sample.coordinates, learner.sample.inside
    step = np.ones(values.shape[-1])  # what one of each input stands for
    layers, floats = [], []
    for index, (float_weights, float_biases) in enumerate(before):
        weights, biases = learner.layer(index)
        inputs, shape = _Inputs.of(values, inside, weights.shape), weights.shape
        weights, hidden = (weights * step).reshape(len(weights), -1), index < len(before) - 1
        if hidden:
            gains, shift = _hidden_gains(inputs, weights, biases)
            rows, gains = inputs.best(weights, np.outer(_TRIALS, gains))
        else:
            rows, gains = _output_rows(inputs, weights, logits, other_gains)
            shift = 0
        biases = biases + (weights - rows / gains[:, None]) @ inputs.mean
        # Half a step makes the chip's floor a rounding.
        half, limit = ((1 << shift) - 1) / 2, (1 << BIAS_BITS - 1) - 1
        whole = np.rint(gains * biases + half).clip(-limit, limit)
        layers.append(Layer(rows.reshape(shape).astype(int), whole.astype(int), shift))
        scaled = float_weights * step * gains[:, None, None, None], gains * float_biases + half
        floats.append((scaled[0].astype(np.float32), scaled[1].astype(np.float32)))
        if hidden:
            exact = (rows / gains[:, None]).reshape(shape) / step
            step = (1 << shift) / gains
            learner.fix(index, exact, (whole - half) / gains, HIDDEN_MAXIMUM * step)
            learner.learn(max(1, round(_MORE_STEPS * steps)), _MORE_RATE * RATE, rounds=1)
            values = (layers[-1].hidden_values(values) * inside[..., None]).astype(np.int8)
    return Rounded(Layers(tuple(layers)), tuple(floats), gains)


def _usual_gains(weights: Floats) -> Floats:
    gains: Floats = _USUAL_WEIGHT / (np.sqrt((weights**2).mean(axis=-1)) + 1e-9)
    return gains


def _hidden_gains(inputs: _Inputs, weights: Floats, biases: Floats) -> tuple[Floats, int]:
    """One shift serves the whole layer. A unit that would then saturate takes smaller weights."""
    sums = inputs.cells @ weights.T + biases
    reach = np.maximum(np.quantile(sums, 1 - _SATURATED, axis=0), sums.std(axis=0) + 1e-6)
    gains = _usual_gains(weights)
    wanted = np.log2(np.median(gains * reach) / HIDDEN_MAXIMUM)
    shift = int(np.clip(np.ceil(wanted), 0, MAX_HIDDEN_SHIFT))
    return np.minimum(gains, (HIDDEN_MAXIMUM << shift) / reach), shift


def _output_rows(
    inputs: _Inputs, weights: Floats, logits: int, other_gains: Sequence[float]
) -> tuple[Floats, Floats]:
    usual = _TRIALS * _usual_gains(weights[:logits].ravel())
    parts = [
        inputs.best(part, np.outer(gains, np.ones(len(part))), shared=True)
        for part, gains in ((weights[:logits], usual), (weights[logits:], other_gains))
        if len(part)
    ]
    rows, gains = map(np.concatenate, zip(*parts, strict=True))
    return rows, gains
