"""Every window of one tile of a picture, from sums that neighbouring windows share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from codifference.golden.arithmetic import quantise
from codifference.golden.config import Config
from codifference.golden.extract import feature_planes, positions
from codifference.golden.fast.crossings import LARGEST_VALUE, crossing_scanner
from codifference.golden.fast.plan import plan_for
from codifference.golden.fast.planes import Box, feature_vectors
from codifference.golden.fast.sliding_sums import gated_summer, lane_count, run_sums
from codifference.golden.fast.window_moments import Stages, moment_lanes, stages_for
from codifference.golden.features import POSITIONS
from codifference.support.arrays import Integers
from codifference.support.sizes import Size

_UNWEIGHTED = np.zeros(0, np.int64)


class _Term(NamedTuple):
    """A value at each pixel: a plane of the tile, times patterns that move with the window."""

    plane: Any = 1
    across: Any = 1
    down: Any = 1

    @property
    def moves(self) -> bool:
        return bool(np.ndim(self.across) or np.ndim(self.down))

    def times(self, other: "_Term") -> "_Term":
        return _Term(*(np.multiply(a, b, dtype=np.int64) for a, b in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Tile:
    """Windows that touch or overlap, and cover a `box` of `pixels` to its edges.

    `x` and `y` move with the window, so their sums are found apart and put over those of their
    planes. Every n(n-1)·S must fit 64 bits.
    """

    pixels: Integers
    box: Box
    window: Size
    stride: Size
    config: Config

    def fill(self, out: np.ndarray, first: int) -> None:
        """Write to the contiguous `out` (rows, columns, k), from its column `first` on.

        A float array gets the exact matrices, and an integer array n(n-1)·S for each pair.
        """
        totals, count = self._totals, self.window.pixels
        if self.config.operator == "covariance":
            self._stages.finish(totals, totals[None], 1, out, first)
        elif self._narrow:
            words, height = self.config.words, self.window.height
            offsets = [count - 1, count] if self.config.zero_sign == "zero" else [count - 1]
            kind = np.uint32 if height * max(word.ceiling for word in words) >> 16 else np.uint16
            crossing_scanner(len(words))(
                self._vectors, totals, np.array([word.shift for word in words]), np.array(offsets),
                (*self.window,), (*self.stride,), np.dtype(kind), out, first,
            )  # fmt: skip
        elif self.config.zero_sign == "positive":
            self._stages.finish(totals, self._gated(count - 1), 2, out, first)
        else:
            # A sign is -1, which cancels, plus 1 for reaching the mean and 1 for passing it.
            self._stages.finish(totals, self._gated(count - 1) + self._gated(count), 1, out, first)

    @property
    def _stages(self) -> Stages:
        return stages_for(len(self.config.words), self.config.operator)

    @cached_property
    def _sum_type(self) -> type[Any]:
        largest = 2 * self.window.pixels * (max(word.ceiling for word in self.config.words) + 1)
        return np.int32 if largest < 1 << 31 else np.int64

    @cached_property
    def _narrow(self) -> bool:
        """Whether the vectors can be 16-bit, as crossings.py needs them."""
        maxima = [word.maximum for word in self.config.words]
        small = max(maxima) <= LARGEST_VALUE and sum(maxima) + 3 * len(maxima) < 1 << 15
        return small and self._sum_type is np.int32 and not self._moving

    @property
    def _moving(self) -> bool:
        return any(name in POSITIONS for name in self.config.features)

    def _quantised(self, values: Integers) -> Integers:
        """Features (d, ...) as the core keeps them."""
        return values if self.config.exact else quantise(values.T, self.config).T

    @cached_property
    def _kept(self) -> Integers:
        left, top, right, bottom = self.box
        # Derivatives reach one pixel beyond the box.
        x, y = min(left, 1), min(top, 1)
        planes = feature_planes(
            self.pixels[top - y : bottom + 1, left - x : right + 1], self.config
        )
        inner = planes[:, y : y + bottom - top, x : x + right - left]
        return np.ascontiguousarray(self._quantised(inner), np.int32)

    @property
    def _shape(self) -> tuple[int, int]:
        return self.box[3] - self.box[1], self.box[2] - self.box[0]

    @cached_property
    def _terms(self) -> list[_Term]:
        """What each lane stands for: 1, then the features."""
        across, down = (
            self._quantised(
                np.tile(positions(side, self.config.pixel_bits), (len(self.config.words), 1))
            )
            for side in self.window
        )
        terms = [_Term()]
        for name, plane, x, y in zip(self.config.features, self._kept, across, down, strict=True):
            terms.append({"x": _Term(across=x), "y": _Term(down=y)}.get(name, _Term(plane)))
        return terms

    @cached_property
    def _vectors(self) -> Integers:
        if self._narrow and (plan := plan_for(self.config, vectors=False)):
            return feature_vectors(self.pixels, self.box, self.config, plan)
        shape = (*self._shape, lane_count(len(self.config.words)))
        vectors = np.empty(shape, self._sum_type)
        self._stages.pack(self._kept, vectors)
        return vectors

    @cached_property
    def _totals(self) -> Integers:
        """(rows, columns, lanes): n, each Σ f, and for covariance each Σ f·f."""
        size, (height, width) = len(self.config.words), self._shape
        rows = (height - self.window.height) // self.stride.height + 1
        columns = (width - self.window.width) // self.stride.width + 1
        products = moment_lanes(size)
        if self.config.operator == "covariance":
            totals = np.empty((rows, columns, len(products)), np.int64)
        else:
            products = products[: size + 1]
            totals = np.empty((rows, columns, lane_count(size)), self._sum_type)
        self._stages.total(self._vectors, (*self.window,), (*self.stride,), totals)
        for lane, (i, j) in enumerate(products if self._moving else ()):
            if self._terms[i].moves or self._terms[j].moves:
                totals[..., lane] = self._total(self._terms[i].times(self._terms[j]))
        return totals

    def _gated(self, offset: int) -> Integers:
        """For each feature, `_totals` of the pixels where it reaches (Σ f + offset) // n."""
        gated = np.empty((len(self.config.words), *self._totals.shape), self._totals.dtype)
        for lane, (word, sums) in enumerate(zip(self.config.words, gated, strict=True), 1):
            totals = self._totals[..., lane] >> word.shift
            thresholds = ((totals + offset) // self.window.pixels).astype(np.int64)
            term = self._terms[lane]
            if term.moves:
                axis = "across" if word.name == "x" else "down"
                side = _Term(**{axis: getattr(term, axis) >> word.shift >= thresholds[0, 0]})
                for place, other in enumerate(self._terms):
                    sums[..., place] = self._total(side.times(other))
            else:
                self._sweep(
                    term.plane >> word.shift if word.shift else term.plane, thresholds, sums
                )
        return gated

    def _sweep(self, gate: Integers, thresholds: Integers, sums: Integers) -> None:
        gated_sums = gated_summer(len(self.config.words), self.stride == (1, 1))
        names, window, stride = self.config.features, (*self.window,), (*self.stride,)
        lanes = {name: 1 + names.index(name) for name in POSITIONS if name in names}
        found = {"x": np.zeros_like(thresholds)}
        if "y" in lanes:
            # The sweep weighs columns, so rows are weighed by sweeping the transposed tile.
            turned = [part.swapaxes(0, 1).copy() for part in (self._vectors, gate, thresholds)]
            ramp, ramp_sums = self._terms[lanes["y"]].down.copy(), np.zeros_like(turned[2])
            scratch = sums.reshape(*ramp_sums.shape, -1)
            gated_sums(*turned, window[::-1], stride[::-1], scratch, ramp, ramp_sums)
            found["y"] = ramp_sums.T
        ramp = self._terms[lanes["x"]].across.copy() if "x" in lanes else _UNWEIGHTED
        gated_sums(self._vectors, gate, thresholds, window, stride, sums, ramp, found["x"])
        for name, lane in lanes.items():
            sums[..., lane] = found[name]

    def _total(self, term: _Term) -> Integers:
        """(rows, columns): the sum of a term over each window."""
        values = np.broadcast_to(term.plane, self._shape)
        for axis, pattern in ((1, term.down), (0, term.across)):
            weights = np.array(pattern, np.int64) if np.ndim(pattern) else _UNWEIGHTED
            rows = np.array(values, np.int64, order="C")
            values = run_sums(rows, self.window[axis], self.stride[axis], weights).T
        return values
