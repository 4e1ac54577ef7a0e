"""Gradient descent that ends in the chip's weights.

Weights are kept in the chip's own units throughout. They first learn as floats. Then they are
rounded to powers of two, the largest first, while those still free learn to make up for it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codifference.golden.network.layers import (
    BIAS_BITS,
    HIDDEN_MAXIMUM,
    MAX_HIDDEN_SHIFT,
    WEIGHTS,
    Layer,
    Layers,
    window_sums,
)
from codifference.support.arrays import Indices, Integers, Values
from codifference.support.logistic import logistic
from codifference.support.progress import track
from codifference.vision.blas import one_blas_thread
from codifference.vision.network.examples import Examples

BATCH = 256
# Half the rounds are in floats, and each of the others rounds some more weights.
ROUNDS = 20
_RATE = 0.2
_LEVELS = np.array(WEIGHTS, np.float32)


@dataclass(frozen=True)
class Objective:
    """What to learn. The first `classes` outputs are logits, which background should keep low."""

    examples: Examples
    # From the outputs and the targets of marked cells, the slope of the loss at those outputs.
    slopes: Callable[[Values, NDArray[Any]], Values]
    classes: int = 1
    background: float = 0.5  # its share of a batch
    hard: float = 0.5  # the share of that which is drawn by how near it comes to firing
    bags: float = 0  # the share of the marked cells of a batch that comes from bags, if any
    extras: tuple[float, ...] = ()  # the usual value of each further output
    extra_unit: float = 1  # the score that stands for one in those


class Fitted(NamedTuple):
    layers: Layers
    logit_unit: float
    floats: tuple[tuple[Values, Values], ...]


@one_blas_thread()
def fit(objective: Objective, hidden: int, steps: int, random: np.random.Generator) -> Fitted:
    learner, examples = _Learner(objective, hidden, random), objective.examples
    length, half = -(-steps // ROUNDS), ROUNDS // 2
    plain = round(BATCH * objective.background) if len(examples.background) else 0
    logits = np.zeros(len(examples.cells), np.float32)
    for number in track(range(ROUNDS), "training"):
        along = np.arange(length) / length
        if number < half:
            rates = 0.55 + 0.45 * np.cos(np.pi * (number + along) / half)
        else:
            if number == half:
                floats = learner.arrays()
            learner.round_weights((number + 1 - half) / half)
            rates = 0.5 * (1 - along) * (1 - 0.7 * (number - half) / half)
        hard, shape = int(plain * objective.hard), (length, BATCH - plain)
        if hard and number % 2:
            logits = examples.each_cell(learner.first_logits)
        if examples.bags.any():
            marked = examples.draw_marked(logits, objective.bags, shape, random)
        else:
            marked = random.integers(len(examples.marked), size=shape)
        background = random.choice(examples.background, (length, plain))
        if number and hard:
            odds = logistic(logits[examples.background]).astype(float) + 1e-9
            chosen = random.choice(examples.background, (length, hard), p=odds / odds.sum())
            background[:, :hard] = chosen
        for batch in zip(marked, background, _RATE * rates, strict=True):
            learner.step(*batch)
    limit = (1 << BIAS_BITS - 1) - 1
    first, last = (
        [np.rint(a).clip(-limit, limit).astype(int) for a in pair] for pair in learner.arrays()
    )
    return Fitted(
        Layers((Layer(first[0], first[1], learner.shift), Layer(last[0], last[1]))),
        float(learner.units[0]),
        floats,
    )


def shares(logits: Values) -> Values:
    """(m, classes): the softmax, with a further logit of zero that stands for none of them."""
    top = logits.max(axis=1, keepdims=True).clip(min=0)
    odds = np.exp((logits - top).clip(min=-30))  # Denormal numbers are slow.
    chances: Values = odds / (odds.sum(axis=1, keepdims=True) + np.exp(-top))
    return chances


class _Parameter:
    """An array that learns by Adam, where it is still `free`."""

    def __init__(self, values: Any, pace: float = 1) -> None:
        self.values: Values = np.array(values, np.float32)
        self.free = np.ones(self.values.shape, bool)
        self.pace, self.steps = pace, 0
        self.mean, self.square = np.zeros_like(self.values), np.zeros_like(self.values)

    def direction(self, slope: Values) -> Values:
        self.steps += 1
        self.mean += 0.1 * (slope - self.mean)
        self.square += max(0.01, 1 / self.steps) * (slope * slope + 1e-24 - self.square)
        return np.asarray(self.mean / np.sqrt(self.square), np.float32)

    def move(self, direction: Values, rate: float) -> None:
        self.values -= np.float32(rate * self.pace) * direction * self.free

    def round_largest(self, progress: float) -> None:
        """Fix more of each row as `progress` goes from 0 to 1: many at first, and few at last."""
        count = round((1 - (1 - np.clip(progress, 0, 1)) ** 2) * self.values.shape[1])
        order = np.where(self.free, -np.abs(self.values), -np.inf).argsort(axis=1)
        np.put_along_axis(self.free, order[:, :count], False, axis=1)
        nearest = _LEVELS[np.searchsorted((_LEVELS[1:] + _LEVELS[:-1]) / 2, self.values)]
        self.values = np.where(self.free, self.values, nearest)


class _Learner:
    """The network in floats, on centred coordinates. The centre ends up in the hidden biases."""

    def __init__(self, objective: Objective, hidden: int, random: np.random.Generator) -> None:
        self.objective, examples = objective, objective.examples
        drawn = [
            random.choice(part, 4000)
            for part in (examples.marked, examples.background)
            if len(part)
        ]
        sample = examples.cells[np.concatenate(drawn)].astype(np.float32)
        self.centre = sample.mean(axis=0).round()
        sample -= self.centre
        spreads, axes = np.linalg.eigh(
            sample.T @ sample / len(sample) + np.float32(0.01) * np.eye(len(self.centre))
        )
        # Coordinates rise and fall together, and the small differences between them say the most.
        self.whitening = (axes / np.sqrt(spreads / spreads.mean() + 0.02) @ axes.T).astype(
            np.float32
        )
        # With typical weights, a hidden value then spreads over a quarter of its range.
        self.shift = int(
            np.clip(np.round(np.log2(np.sqrt(spreads.sum()) / 6.4)), 0, MAX_HIDDEN_SHIFT)
        )

        terms, outputs = examples.window.pixels * hidden, objective.classes + len(objective.extras)
        self.hidden_weights = _Parameter(random.normal(0, 2, (hidden, len(self.centre))))
        self.hidden_biases = _Parameter(np.full(hidden, 4))
        self.output_weights = _Parameter(random.normal(0, 0.5, (outputs, terms)))
        self.output_biases = _Parameter([0] * objective.classes + [*objective.extras], pace=0.1)
        self.log_unit = _Parameter([np.log(8 * np.sqrt(terms))], pace=0.02)
        self.rounding = False

    @property
    def units(self) -> Values:
        """For each output, the score that stands for one."""
        units = np.full(len(self.output_biases.values), self.objective.extra_unit, np.float32)
        units[: self.objective.classes] = np.exp(self.log_unit.values)
        return units

    def round_weights(self, progress: float) -> None:
        """The hidden layer finishes first, so that the output layer can make up for it."""
        self.rounding, self.log_unit.free[:] = True, False
        self.hidden_weights.round_largest(progress / 0.6)
        self.output_weights.round_largest((progress - 0.3) / 0.7 + 1e-9)

    def hidden(self, centred: Values) -> Values:
        values: Values = centred @ (self.hidden_weights.values.T / np.float32(1 << self.shift))
        values += self.hidden_biases.values
        if self.rounding:
            np.rint(values, out=values)
        return values.clip(0, HIDDEN_MAXIMUM, out=values)

    def first_logits(self, grid: Integers) -> Values:
        hidden = self.hidden(grid.reshape(-1, grid.shape[2]) - self.centre)
        sums = window_sums(hidden.reshape(*grid.shape[:2], -1), self._filters()[:1])
        logits: Values = sums[..., 0] / self.units[0] + self.output_biases.values[0]
        return logits

    def step(self, marked: Indices, background: Indices, rate: float) -> None:
        examples, classes, units = self.objective.examples, self.objective.classes, self.units
        cells, inside = examples.windows(np.concatenate([examples.marked[marked], background]))
        centred = cells.reshape(inside.size, -1) - self.centre
        hidden = self.hidden(centred)
        hidden[~inside.ravel()] = 0
        windows = hidden.reshape(len(cells), -1)
        sums = windows @ self.output_weights.values.T / units
        outputs, count = sums + self.output_biases.values, len(marked)

        slopes = np.zeros_like(outputs)
        slopes[:count] = self.objective.slopes(outputs[:count], examples.targets[marked])
        slopes[count:, :classes] = shares(outputs[count:, :classes])
        # Rounding is passed straight through, and saturation is not.
        behind = (slopes / units @ self.output_weights.values).reshape(hidden.shape)
        behind *= (hidden > 0) & (hidden < HIDDEN_MAXIMUM)

        # Whitening would spread the slopes of fixed weights over the free ones.
        axes = np.eye(len(self.centre), dtype=np.float32) if self.rounding else self.whitening
        direction = self.hidden_weights.direction(behind.T @ centred @ axes) @ axes
        self.hidden_weights.move(direction, rate)
        for parameter, slope in (
            (self.hidden_biases, np.ones(len(behind), np.float32) @ behind),
            (self.output_weights, slopes.T @ windows),
            (self.output_biases, slopes.sum(axis=0)),
            (self.log_unit, -(slopes * sums)[:, :classes].sum()),
        ):
            parameter.move(parameter.direction(slope), rate)
        for weights in (self.hidden_weights.values, self.output_weights.values):
            weights.clip(WEIGHTS[0], WEIGHTS[-1], out=weights)

    def arrays(self) -> tuple[tuple[Values, Values], ...]:
        """The arrays of `Layers`. Half a step in the biases makes the floor a rounding."""
        weights = self.hidden_weights.values
        biases = (self.hidden_biases.values + 0.5) * (1 << self.shift) - 0.5 - weights @ self.centre
        output = self._filters().copy(), self.output_biases.values * self.units
        return (weights[:, None, None].copy(), biases), output

    def _filters(self) -> Values:
        weights = self.output_weights.values
        return weights.reshape(len(weights), *self.objective.examples.window[::-1], -1)
