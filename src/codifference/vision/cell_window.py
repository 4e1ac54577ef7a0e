"""An object and its surroundings as a grid of cell descriptors, such as a video core gives."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from codifference.golden.config import Config
from codifference.support.arrays import Values
from codifference.support.regions import grid_regions
from codifference.support.sizes import Size
from codifference.vision.boxes import Boxes, moved
from codifference.vision.coordinates import coordinates
from codifference.vision.pyramid import Pyramid
from codifference.vision.scan import Scan
from codifference.vision.search import Candidates
from codifference.vision.window_search import WINDOWS_AT_ONCE, described_strips, level_size, peaks

CELL = Size(8, 8)
# A search lays cells at this stride: four grids, interleaved.
STRIDE = Size(4, 4)


@dataclass(frozen=True)
class CellWindow:
    """A box is resampled to `columns` by `rows` cells, with one more cell on every side."""

    columns: int
    rows: int

    @cached_property
    def grid(self) -> Size:
        return Size(self.columns + 2, self.rows + 2)

    def vectors(self, pyramid: Pyramid, boxes: Boxes) -> Values:
        """(boxes, inputs): the coordinates of all cells, in raster order."""
        size = Size(CELL.width * self.grid.width, CELL.height * self.grid.height)
        cells = grid_regions(size, CELL)
        surroundings = moved(
            boxes, np.log([1, 1, *np.divide(self.grid, (self.columns, self.rows))])
        )
        vectors = np.empty((len(boxes), self.inputs(pyramid.config)), np.float32)
        step = WINDOWS_AT_ONCE // len(cells)
        for start in range(0, len(boxes), step):
            part = vectors[start : start + step]
            described = pyramid.describe(surroundings[start : start + step], size, cells)
            part[:] = coordinates(described, np.float32).reshape(part.shape)
        return vectors

    def inputs(self, config: Config) -> int:
        return self.grid.pixels * (len(config.pairs) + len(config.words))

    def filtered(self, pyramid: Pyramid, weights: Values, count: int, sides: Values) -> Candidates:
        """The boxes of one size at which `vectors @ weights` peaks highest.

        Each cell is described once, and adds its share to every window that holds it.
        """
        inner = Size(CELL.width * self.columns, CELL.height * self.rows)
        size = level_size(pyramid.frame, sides, inner)
        pixels = cv2.copyMakeBorder(pyramid.resized(size), *CELL, *CELL, cv2.BORDER_REPLICATE)
        plan = Scan(pixels, CELL, STRIDE, pyramid.config)
        down, across = plan.shape[:2]
        reach_x, reach_y = (2 * (side - 1) for side in self.grid)
        scores = np.zeros((down + reach_y, across - reach_x), np.float32)
        for rows, cells in described_strips(plan):
            shares = weights.reshape(self.grid.pixels, -1) @ coordinates(cells, np.float32).T
            for place, share in enumerate(shares.reshape(-1, len(rows), across)):
                row, column = divmod(place, self.grid.width)
                top, left = rows.start + reach_y - 2 * row, 2 * column
                scores[top : top + len(rows)] += share[:, left : left + across - reach_x]
        return peaks(scores[reach_y:down], inner, STRIDE, np.divide(pyramid.frame, size), count)
