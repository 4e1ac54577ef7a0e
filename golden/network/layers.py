"""The network's two layers of weights, in the chip's integers.

Every weight is zero or a signed power of two, so each product is a shift. The hidden layer sees
one cell, and is the same for all of them. The output layer is a filter over a window of cells.
"""

from dataclasses import dataclass

import numpy as np

from codifference.support.arrays import Integers
from codifference.support.errors import InputError
from codifference.support.numbers import whole_number
from codifference.support.sizes import Size

WEIGHTS = (-8, -4, -2, -1, 0, 1, 2, 4, 8)
HIDDEN_BITS = 6
HIDDEN_MAXIMUM = (1 << HIDDEN_BITS) - 1
BIAS_BITS = 16
MAX_HIDDEN_SHIFT = 7
MAX_HIDDEN = 128
MAX_OUTPUTS = 256
MAX_WINDOW_SIDE = 9
ARRAYS = ("hidden_weights", "hidden_biases", "output_weights", "output_biases")


@dataclass(frozen=True, eq=False)
class Layers:
    """Weights and biases, as int64. Values that the chip cannot hold raise `InputError`."""

    hidden_weights: Integers  # (hidden, inputs)
    hidden_biases: Integers  # (hidden,)
    hidden_shift: int
    output_weights: Integers  # (outputs, window height, window width, hidden)
    output_biases: Integers  # (outputs,)

    def __post_init__(self) -> None:
        for name, rank in zip(ARRAYS, (2, 1, 4, 1), strict=True):
            array = np.asarray(getattr(self, name))
            if array.dtype.kind not in "iu" or array.ndim != rank:
                raise InputError(f"{name} must be integers in {rank} dimensions")
            if rank > 1 and not np.isin(array, WEIGHTS).all():
                raise InputError(f"{name} must each be one of {WEIGHTS}")
            if np.abs(array.astype(float)).max(initial=0) >= 1 << BIAS_BITS - 1:
                raise InputError(f"{name} must fit {BIAS_BITS} bits")
            object.__setattr__(self, name, array.astype(np.int64))
        whole_number("hidden_shift", self.hidden_shift, 0, MAX_HIDDEN_SHIFT)
        check_shape(self.hidden, self.window, self.outputs)
        sizes = (len(self.hidden_biases), self.output_weights.shape[3], len(self.output_biases))
        if sizes != (self.hidden, self.hidden, self.outputs):
            raise InputError("the layers' weights and biases do not fit together")

    @property
    def inputs(self) -> int:
        return int(self.hidden_weights.shape[1])

    @property
    def hidden(self) -> int:
        return len(self.hidden_weights)

    @property
    def outputs(self) -> int:
        return len(self.output_weights)

    @property
    def window(self) -> Size:
        return Size(*self.output_weights.shape[2:0:-1])

    @property
    def score_range(self) -> tuple[int, int]:
        """The least and the greatest that any output can be, whatever the picture."""
        reach = self.output_weights.reshape(self.outputs, -1) * HIDDEN_MAXIMUM
        least = self.output_biases + reach.clip(max=0).sum(axis=1)
        greatest = self.output_biases + reach.clip(min=0).sum(axis=1)
        return int(least.min()), int(greatest.max())


def check_shape(hidden: int, window: Size, outputs: int) -> None:
    whole_number("hidden", hidden, 1, MAX_HIDDEN)
    if not all(side % 2 and side <= MAX_WINDOW_SIDE for side in window):
        raise InputError(f"window must have odd sides of at most {MAX_WINDOW_SIDE}, not {window}")
    if not 1 <= outputs <= MAX_OUTPUTS:
        raise InputError(f"a network has 1 to {MAX_OUTPUTS} outputs, one a class, not {outputs}")


def hidden_values(coordinates: Integers, layers: Layers) -> Integers:
    """(..., hidden) from (..., inputs): each sum is shifted down, then held to 0 .. 63."""
    sums = _product(coordinates, layers.hidden_weights) + layers.hidden_biases
    values: Integers = (sums >> layers.hidden_shift).clip(0, HIDDEN_MAXIMUM)
    return values


def output_scores(hidden: Integers, layers: Layers) -> Integers:
    """(rows, columns, outputs) from (rows, columns, hidden), exactly.

    The window is centred on each cell in turn. Where it leaves the grid, hidden values are zero.
    """
    scores: Integers = window_sums(hidden.astype(np.float32), layers.output_weights)
    return scores.astype(np.int64) + layers.output_biases


def window_sums(hidden: Integers, weights: Integers) -> Integers:
    """The output layer without its biases, in the type of `hidden`.

    The limits above keep every sum under 2**24, so float32 is exact, and BLAS can do the work.
    """
    rows, columns, _ = hidden.shape
    outputs, height, width, _ = weights.shape
    padded = np.pad(hidden, [(height // 2,) * 2, (width // 2,) * 2, (0, 0)])
    sums = np.zeros((rows, columns, outputs), hidden.dtype)
    for y, x in np.ndindex(height, width):
        sums += padded[y : y + rows, x : x + columns] @ weights[:, y, x].T.astype(hidden.dtype)
    return sums


def _product(values: Integers, weights: Integers) -> Integers:
    """Exact, as 8-bit values times weights stay under 2**24."""
    sums: Integers = values.astype(np.float32) @ weights.T.astype(np.float32)
    return sums.astype(np.int64)
