"""Other views of a picture, such as the camera might have had."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import cv2
import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.config import Config
from codifference.golden.extract import frame_size
from codifference.golden.network.cells import UNSCALED, cell_coordinates
from codifference.support.arrays import Flags, Floats, Integers
from codifference.support.images import Image
from codifference.support.sizes import Size
from codifference.vision.boxes import Boxes


@dataclass(frozen=True)
class Variation:
    """Standard deviations, of logarithms where they are factors, and which mirrors are allowed."""

    gain: float = 0.0
    contrast: float = 0.0
    zoom: float = 0.0
    stretch: float = 0.0
    turn: float = 0.0  # radians
    mirrors: tuple[bool, bool] = (False, False)  # left to right, and top to bottom
    warped: float = 0.5  # the share of views that are resampled, which also blurs them


@dataclass(frozen=True)
class View:
    """A part of a picture, perhaps mirrored, zoomed and turned."""

    matrix: Floats  # (2, 3): from the picture's pixels to the view's
    size: Size

    def of(self, image: Image) -> Image:
        return cv2.warpAffine(image, self.matrix, self.size, borderMode=cv2.BORDER_REFLECT)

    def of_mask(self, mask: Flags) -> Flags:
        return self.of(mask.view(np.uint8)) > 0

    def boxes(self, boxes: Boxes) -> Boxes:
        """Upright boxes around the same objects, which holds while turns are small."""
        linear, offset = self.matrix[:, :2], self.matrix[:, 2]
        centres = (boxes[:, :2] + boxes[:, 2:] / 2 - 0.5) @ linear.T + offset + 0.5
        sides = boxes[:, 2:] * np.abs(linear.diagonal())
        return np.hstack([centres - sides / 2, sides])


@dataclass(frozen=True)
class Camera:
    """Takes random views, and describes them as the core `config` would."""

    config: Config
    variation: Variation
    random: np.random.Generator

    def near(self, image: Image, centre: Floats, size: ArrayLike) -> View:
        """A view of `size` at most, as near to `centre` as it can be within the picture."""
        frame, vary, random = np.array(frame_size(image)), self.variation, self.random
        linear = np.diag(np.where(vary.mirrors, random.choice([-1.0, 1.0], 2), 1))
        if random.random() < vary.warped:
            zoom, stretch, turn = random.normal(0, [vary.zoom, vary.stretch, vary.turn])
            rotation = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
            linear = rotation @ linear * np.exp([zoom + stretch, zoom - stretch])
        sides = np.maximum(np.minimum(size, frame), self.config.cell).astype(int)
        half = np.minimum(sides / np.abs(linear.diagonal()), frame) / 2
        # Views that an edge stops would all have one grid, so most step back by part of a cell.
        back = random.random(2) * self.config.cell * (random.random(2) < 0.75)
        inward = np.clip(centre, half, frame - half) + np.copysign(back, frame / 2 - centre)
        middle = np.clip(inward, half, frame - half) - 0.5
        # Whole steps, so that a view which is only moved or mirrored keeps its sharpness.
        offset = np.floor((sides - 1) / 2 - linear @ middle + 0.5)
        return View(np.column_stack([linear, offset]), Size(*map(int, sides)))

    def anywhere(self, image: Image, size: ArrayLike) -> View:
        return self.near(image, self.random.random(2) * frame_size(image), size)

    def scattered(self, image: Image, side: int, cells: float) -> Iterator[View]:
        """Views of up to `side` cells a side, with about so many `cells` in all."""
        cell, frame = np.array(self.config.cell), np.array(frame_size(image))
        # The views of a small picture would all have the same grid, but for a little slack.
        size = np.minimum(side * cell, frame - np.minimum(cell, frame // 8))
        # Very small views cost more in calls than in cells.
        each = max(np.prod(size // cell), side)
        return (self.anywhere(image, size) for _ in range(self.about(cells / each)))

    def about(self, count: float) -> int:
        """A whole number that is `count` on average."""
        return int(count + self.random.random())

    def cells(self, image: Image, scale: Fraction = UNSCALED) -> Integers:
        """The coordinates under a brighter or dimmer light, and with more or less contrast."""
        vary, count = self.variation, 1 << self.config.pixel_bits
        gain, contrast = np.exp(self.random.normal(0, [vary.gain, vary.contrast]))
        mean = float(image[::8, ::8].mean())
        levels = gain * (mean + contrast * (np.arange(count) - mean))
        table = levels.round().clip(0, count - 1).astype(image.dtype)
        relit = cv2.LUT(image, table) if image.itemsize == 1 else table[image]
        return cell_coordinates(relit, self.config, scale)
