"""Made-up pictures: defects drawn into good ones, and surfaces that belong to no class.

Pictures here are floats, on the scale of 8 bits. A drawn flaw is a few times as strong as the
surface's own variation at the flaw's own size. So it can be faint on a fine weave, and is never
lost in a coarse grain.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from codifference.golden.extract import frame_size
from codifference.support.arrays import Flags, Floats, Values
from codifference.support.sizes import Size
from codifference.vision.network.learning.views import View, white_noise

_WHITE = 255
# Lengths below are in pixels, for cells of this side.
_CELL = 16
# How far a flaw stands out, in standard deviations of the surface.
_STRENGTH = (3.0, 9.0)
# Shares of the flaws: darker than the surface; of a high contrast whatever the surface is; and
# where the picture has edges of its own, since parts chip there and flaws are hardest to see.
_DARK, _GLARING, _AT_EDGES = 0.7, 0.3, 0.4
# This share of marks hides the surface, as paint or a hole does.
_OPAQUE = 0.25
# A change of texture that moves the pixels by fewer grey levels than this is none.
_LEAST_CHANGE = 3
_SUBPIXEL_BITS = 4


def flawed(levels: Values, cell: Size, random: np.random.Generator) -> tuple[Values, Flags | None]:
    """The picture with a flaw drawn in, and where that is."""
    painter = _Painter(levels, _place(levels, random), cell.pixels**0.5 / _CELL, random)
    kinds: dict[Callable[[], tuple[Values, Values]], float] = {
        painter.crack: 3,
        painter.streak: 1,
        painter.streak_by_the_frame: 0.6,
        painter.spot: 2,
        painter.stain: 1,
        painter.patch: 1,
        painter.thread: 1,
        painter.obstruction: 0.4,
    }
    shares = np.array([*kinds.values()])
    cover, change = [*kinds][random.choice(len(kinds), p=shares / shares.sum())]()
    change, inside = _through(cover, change), cover > 0.4 * cover.max()
    seen = np.abs((levels + change).clip(0, _WHITE) - levels)[inside]
    if not seen.size or seen.mean() < _LEAST_CHANGE:
        return levels, None
    return levels + change, inside


def transplanted(
    donor: Values, mask: Flags, host: Values, random: np.random.Generator
) -> tuple[Values, Flags | None]:
    """The `host` with a fainter copy of the defect that `mask` marks in `donor`."""
    shared = tuple(slice(min(pair)) for pair in zip(mask.shape, host.shape, strict=False))
    donor, marks, part = donor[shared], mask[shared].astype(np.float32), host[shared]
    if not 0 < marks.mean() < 0.3:
        return host, None
    clear = 1 - cv2.dilate(marks, np.ones((5, 5)))
    around = _softened(_through(clear, donor), 12) + 0.01 * donor.mean()
    around = _through(1 / (_softened(clear, 12) + 0.01), around)
    level, strength = _softened(part, 8), random.uniform(0.5, 1.1)
    defect = (donor - around) * (level + 8) / (around + 8)
    # A plain blend would be smoother than either, and be known by that.
    change = strength * defect + (max(0, 1 - strength**2) ** 0.5 - 1) * (part - level)
    result, moved = host.copy(), np.zeros(host.shape[:2], bool)
    result[shared] += _through(_softened(cv2.dilate(marks, np.ones((3, 3))), 1.5), change)
    moved[shared] = mask[shared]
    return result, moved


def foreign(size: Size, channels: tuple[int, ...], random: np.random.Generator) -> Values:
    """Noise, clouds, patches or plain grey, of any brightness and contrast."""
    coarseness = _between(1, 64, random) * np.exp(random.normal(0, 0.5, 2))
    shape = np.ceil(size / np.maximum(coarseness, 1))[::-1].astype(int)
    way = int(random.choice([cv2.INTER_NEAREST, cv2.INTER_CUBIC]))
    pattern = cv2.resize(random.standard_normal((*shape, 3), np.float32), size, interpolation=way)
    pattern = np.tanh(pattern * _between(0.3, 10, random)) * _between(0.002, 0.7, random)
    colour = random.uniform(-0.05, 1.05) + random.normal(0, random.uniform(0, 0.2), 3)
    levels = (colour + pattern[..., : random.choice([1, 3])]) * _WHITE
    return np.asarray(levels if channels else levels[..., 0], np.float32)


@dataclass(frozen=True)
class _Painter:
    """Each kind of flaw gives what it covers, from 0 to 1, and the change where it does."""

    levels: Values
    at: Floats
    zoom: float
    random: np.random.Generator

    def crack(self, axis: int | None = None) -> tuple[Values, Values]:
        width, length = self._length(1, 5), self._length(25, 200)
        # The eye adds up along a line, so a long one may be fainter.
        strength = self._spread(width + 1) * (40 * self.zoom / length) ** 0.15
        return self._line(length, width, axis), self._shading(strength)

    def streak(self) -> tuple[Values, Values]:
        return self.crack(int(self.random.integers(2)))

    def streak_by_the_frame(self) -> tuple[Values, Values]:
        """It lies in the outermost cells alone, where no other flaw would."""
        across, inward, at = int(self.random.integers(2)), self._length(1, 8), self.at.copy()
        at[across] = (
            frame_size(self.levels)[across] - inward if self.random.random() < 0.7 else inward
        )
        return replace(self, at=at).crack(1 - across)

    def spot(self) -> tuple[Values, Values]:
        radius = self._length(1.5, 8)
        cover = self._blot(radius, self.random.uniform(0.5, 0.5 + radius / 3))
        return cover, self._shading(1.3 * self._spread(1.6 * radius))

    def stain(self) -> tuple[Values, Values]:
        radius = self._length(8, 60)
        cover = self._blot(radius, _between(0.7, 0.7 + radius / 3, self.random))
        return cover, self._shading(self._spread(min(radius, 14)))

    def patch(self) -> tuple[Values, Values]:
        return self._blot(self._length(6, 50), _between(0.7, 3, self.random)), self._retexturing()

    def thread(self) -> tuple[Values, Values]:
        axis = int(self.random.integers(2)) if self.random.random() < 0.7 else None
        cover = self._line(self._length(40, 300), self._length(2, 10), axis)
        return cover.clip(0, 1), self._retexturing()

    def obstruction(self) -> tuple[Values, Values]:
        """Something else altogether, over much of the view."""
        other = foreign(frame_size(self.levels), self.levels.shape[2:], self.random)
        return self._blot(self._length(12, 150), 1), other - self.levels

    def _length(self, low: float, high: float) -> float:
        return self.zoom * _between(low, high, self.random)

    def _sign(self) -> int:
        return -1 if self.random.random() < _DARK else 1

    def _spread(self, width: float) -> float:
        """Of the surface around the flaw, in details of this width. Its rare edges do not count."""
        (x, y), reach = self.at.astype(int), int(max(40, 3 * width))
        near = self.levels[max(0, y - reach) : y + reach, max(0, x - reach) : x + reach]
        details = _softened(near, max(0.5, width / 2.2)) - _softened(near, 2 * width + 3)
        return 1.48 * float(np.median(np.abs(details[::2, ::2])))

    def _shading(self, spread: float) -> Values:
        """Darker or lighter, perhaps tinted, and mostly keeping some of the grain."""
        random, level, sign = self.random, _softened(self.levels, 6), self._sign()
        mean = float(level.mean())
        step = spread * _between(*_STRENGTH, random) + mean * _between(0.02, 0.06, random)
        if random.random() < _GLARING:
            step = max(step, mean * random.uniform(0.25, 0.8))
        share = max(sign * step / (mean + 1), -0.85)
        tint = 1 + random.normal(0, random.integers(2), level.shape[2:]) * (level.ndim > 2)
        if random.random() < _OPAQUE:
            return np.asarray(np.float32((1 + share * tint) * mean) - self.levels)
        grain = random.uniform(-0.6, 0) * (self.levels - level)
        return np.asarray(np.float32(share * tint) * (level + 1) + grain)

    def _retexturing(self) -> Values:
        """Smoothed, roughened, turned and enlarged, or moved."""
        levels, random = self.levels, self.random
        match random.integers(5):
            case 0:
                other = _softened(levels, random.uniform(1.5, 4))
            case 1:
                other = levels + (levels - _softened(levels, 6)) * _between(0.8, 2.5, random)
            case 2:
                grain = _softened(white_noise(levels.shape, random), random.uniform(0.4, 1.5))
                other = levels + grain / grain.std() * (self._spread(2) + 2) * random.uniform(2, 4)
            case 3:
                angle, zoom = random.uniform(20, 160), _between(1, 2.5, random)
                turn = cv2.getRotationMatrix2D(self.at.tolist(), angle, zoom)
                other = View(np.asarray(turn, float), frame_size(levels)).of(levels)
            case _:
                other = np.roll(levels, random.integers(2, 20, 2), (0, 1))
        return np.asarray(other - levels + self._sign() * self._spread(6) * random.uniform(0, 3))

    def _line(self, length: float, width: float, axis: int | None) -> Values:
        """Along the `axis` x or y, or wandering in any direction. It fades here and there."""
        random, pieces = self.random, 12
        if axis is not None:
            angles = np.full(pieces, axis * np.pi / 2 + random.normal(0, 0.03))
        else:
            bends = random.normal(0, random.uniform(0, 0.25), (2, pieces))
            angles = random.uniform(0, 2 * np.pi) + 0.6 * bends[0].cumsum() + 1.5 * bends[1]
        path = np.column_stack([np.cos(angles), np.sin(angles)]).cumsum(axis=0) * length / pieces
        points = _subpixels(path + self.at - path[pieces // 2]).tolist()
        depths = np.interp(range(pieces), np.linspace(0, pieces, 4), random.uniform(0.55, 1, 4))
        canvas, thickness = np.zeros(self.levels.shape[:2], np.uint8), max(1, round(width))
        for start, end, depth in zip(points, points[1:], depths, strict=False):
            cv2.line(canvas, start, end, _WHITE * depth, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        softness = random.uniform(0.4, 0.7) + width * random.uniform(0, 0.3)
        return _softened(canvas / np.float32(200), softness)

    def _blot(self, radius: float, softness: float) -> Values:
        random, angles = self.random, np.linspace(0, 2 * np.pi, 10, endpoint=False)
        outline = np.column_stack([np.cos(angles), np.sin(angles)])
        outline *= random.uniform(0.7, 1.3, (len(angles), 1))
        outline = outline @ (np.eye(2) + random.normal(0, 0.25, (2, 2))) * radius + self.at
        canvas = np.zeros(self.levels.shape[:2], np.uint8)
        cv2.fillPoly(canvas, [_subpixels(outline)], _WHITE, cv2.LINE_AA, _SUBPIXEL_BITS)
        return _softened(canvas / np.float32(_WHITE), softness)


def _place(levels: Values, random: np.random.Generator) -> Floats:
    size = np.array(frame_size(levels))
    if random.random() > _AT_EDGES:
        return np.asarray(random.random(2) * size)
    grid = (size // 8).tolist()
    coarse = cv2.resize(levels, grid, interpolation=cv2.INTER_AREA)
    steps = cv2.morphologyEx(coarse, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    odds = (steps.reshape(grid[0] * grid[1], -1).astype(float) ** 2).sum(axis=1) + 1e-6
    row, column = divmod(random.choice(len(odds), p=odds / odds.sum()), grid[0])
    return np.asarray(np.add((column, row), random.random(2)) * size / grid)


def _through(cover: Values, levels: Values) -> Values:
    return np.asarray(levels * (cover[..., None] if levels.ndim == 3 else cover))


def _softened(values: Values, deviation: float) -> Values:
    """Two boxes are near enough to a wide Gaussian, and much quicker."""
    if deviation < 3:
        return np.asarray(cv2.GaussianBlur(values, (0, 0), deviation))
    box = (int(2.4 * deviation) | 1,) * 2
    return np.asarray(cv2.blur(cv2.blur(values, box), box))


def _subpixels(points: Floats) -> Values:
    return np.asarray((points * (1 << _SUBPIXEL_BITS)).round(), np.int32)


def _between(low: float, high: float, random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))
