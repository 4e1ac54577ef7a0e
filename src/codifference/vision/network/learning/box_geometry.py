"""The scales and the window that suit some boxes, and what each cell should say about them."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from codifference.golden.network.layers import MAX_WINDOW_SIDE
from codifference.golden.network.model import MAX_SCALES
from codifference.golden.network.scaler import WHOLE
from codifference.support.arrays import Integers, Values
from codifference.support.regions import Regions
from codifference.support.sizes import Size
from codifference.vision.boxes import Boxes

# A cell's first target: one of these, or the number of its object's class. Its edges follow.
BACKGROUND, UNSURE = -1, -2
# Edges are learnt in units of so many scaled pixels.
EDGE_UNIT = 16
_SCALE_RATIO = 1.35
_SMALLEST_SCALE = 5 / WHOLE


@dataclass(frozen=True)
class Geometry:
    """Some scale brings every object near to `size`, the root of its area. `window` holds it."""

    cell: Size
    size: float
    window: Size
    scales: tuple[Fraction, ...]

    @classmethod
    def of(cls, objects: Regions, cell: Size) -> Self:
        small, large = np.quantile(np.sqrt(objects[:, 2] * objects[:, 3]), [0.02, 0.98])
        narrow, wide = np.quantile(np.sqrt(objects[:, 2] / objects[:, 3]), [0.1, 0.9])
        cells_a_pixel = np.array([wide, 1 / narrow]) / cell
        size = min(small, 5 * cell.pixels**0.5, MAX_WINDOW_SIDE / cells_a_pixel.max())
        # It sees a little of what is around the object, too.
        sides = np.ceil(size * cells_a_pixel + 1).clip(3, MAX_WINDOW_SIDE) // 2 * 2 + 3
        first, last = np.clip([1.15 * size / small, size / large / 1.3], _SMALLEST_SCALE, 1)
        count = min(MAX_SCALES, int(np.ceil(np.log(first / last) / np.log(_SCALE_RATIO))) + 1)
        steps = np.unique(np.geomspace(first * WHOLE, last * WHOLE, count).round())[::-1]
        scales = tuple(Fraction(int(step), WHOLE) for step in steps)
        return cls(cell, float(size), Size(*map(int, sides)), scales)

    def targets(self, shape: tuple[int, ...], boxes: Boxes, labels: Integers) -> Values:
        """(rows, columns, 5). Cells near the middle of an object of about the right size learn it.

        The others on it, and those on an object up to an octave off, are not background either.
        """
        cell = np.array(self.cell)
        corners = np.indices(shape)[::-1].transpose(1, 2, 0) * cell
        targets, nearest = np.zeros((*shape, 5), np.float16), np.ones(shape)
        roles, frame = targets[..., 0], shape[::-1] * cell
        roles[:] = BACKGROUND
        for (start, sides), label in zip(boxes.reshape(-1, 2, 2), labels, strict=True):
            octaves = abs(np.log2(np.sqrt(sides.prod()) / self.size))
            if octaves >= 1 or (start > frame).any() or (start + sides < 0).any():
                continue
            offsets = np.abs(corners + cell / 2 - start - sides / 2)
            roles[(offsets <= sides / 2 + cell / 4).all(axis=2) & (roles == BACKGROUND)] = UNSURE
            if (start >= -cell).all() and (start + sides <= frame + cell).all():
                reach = np.maximum(0.75 * cell, 0.3 * sides)
                distance = np.maximum((offsets / reach).max(axis=2), 2 * octaves)
                closer = distance < nearest
                nearest[closer], roles[closer] = distance[closer], label
                edges = np.hstack([start, start + sides]) - np.tile(corners[closer], 2)
                targets[closer, 1:] = edges / EDGE_UNIT
        return targets
