"""Other views of a picture, such as the camera might have had."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.config import Config
from codifference.golden.extract import frame_size
from codifference.support.arrays import Flags, Floats, Values
from codifference.support.images import Image
from codifference.support.sizes import Size
from codifference.vision.boxes import Boxes
from codifference.vision.network.learning.frames import through_format

# The standard deviations of blur, in pixels, and of noise, in grey levels of an 8-bit picture.
BLUR, NOISE = (0.4, 1.2), (1.0, 4.0)
_NOISE_SAMPLES = 1 << 20


@dataclass(frozen=True)
class Variation:
    """Standard deviations, of logarithms where they are factors, and shares of the views."""

    gain: float = 0.0
    contrast: float = 0.0
    zoom: float = 0.0
    stretch: float = 0.0
    turn: float = 0.0  # radians
    mirrors: tuple[bool, bool] = (False, False)  # left to right, and top to bottom
    warped: float = 0.5  # resampled, which also blurs them
    degraded: float = 0.0  # blurred, or noisy, or both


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
    """Takes random views for the core `config`."""

    config: Config
    variation: Variation
    random: np.random.Generator

    def near(self, image: Image, centre: Floats, size: ArrayLike) -> View:
        """A view of `size` at most, as near to `centre` as it can be within the picture."""
        frame, vary, random = np.array(frame_size(image)), self.variation, self.random
        cell = np.array(self.config.cell)
        linear = np.diag(np.where(random.random(2) < 0.5 * np.array(vary.mirrors), -1.0, 1.0))
        if random.random() < vary.warped:
            zoom, stretch, turn = random.normal(0, [vary.zoom, vary.stretch, vary.turn])
            rotation = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
            linear = rotation @ linear * np.exp([zoom + stretch, zoom - stretch])
        # Most views end in cut cells, of any size.
        cut = random.random(2) * cell * (random.random(2) < 0.6)
        sides = np.minimum(size - cut, frame - random.random(2) * cell / 4)
        sides = np.maximum(np.ceil(sides), cell).astype(int)
        half = np.minimum(sides / np.abs(linear.diagonal()), frame) / 2
        # Views that an edge stops would all have one grid, so half step back by part of a cell.
        back = random.random(2) * cell / 2 * (random.random(2) < 0.5)
        inward = np.clip(centre, half, frame - half) + np.copysign(back, frame / 2 - centre)
        middle = np.clip(inward, half, frame - half) - 0.5
        # Whole steps, so that a view which is only moved or mirrored keeps its sharpness.
        offset = np.floor((sides - 1) / 2 - linear @ middle + 0.5)
        return View(np.column_stack([linear, offset]), Size(*map(int, sides)))

    def anywhere(self, image: Image, size: ArrayLike) -> View:
        return self.near(image, self.random.random(2) * frame_size(image), size)

    def scattered(self, image: Image, size: ArrayLike, count: float) -> Iterator[View]:
        return (self.anywhere(image, size) for _ in range(self.about(count)))

    def about(self, count: float) -> int:
        """A whole number that is `count` on average."""
        return int(count + self.random.random())

    def exposed(self, levels: Values) -> Image:
        """The core's picture of `levels`: in other light, and perhaps out of focus or noisy."""
        vary, random = self.variation, self.random
        gain, contrast = np.exp(random.normal(0, [vary.gain, vary.contrast])).tolist()
        levels = levels * (gain * contrast) + gain * (1 - contrast) * float(levels[::8, ::8].mean())
        # The first three fifths of the degraded views are blurred, and the last as many noisy.
        chance = random.random() / max(vary.degraded, 1e-9)
        blur = random.uniform(*BLUR) * (chance < 0.6)
        return self.degraded(levels, blur, random.uniform(*NOISE) * (0.4 < chance < 1))

    def degraded(self, levels: Values, blur: float = 0, noise: float = 0) -> Image:
        if blur:
            levels = cv2.GaussianBlur(levels, (0, 0), blur)
        if noise:
            levels = levels + noise * white_noise(levels.shape, self.random)
        bits = self.config.pixel_bits
        samples = (levels * (1 << bits - 8) + 0.5).clip(0, (1 << bits) - 1)
        return through_format(samples.astype(np.uint8 if bits == 8 else np.uint16), self.config)

    def levels(self, image: Image) -> Values:
        """As floats, on the scale of an 8-bit picture."""
        return image * np.float32(2.0 ** (8 - self.config.pixel_bits))


def white_noise(shape: tuple[int, ...], random: np.random.Generator) -> Values:
    """Drawing it anew would take longer than all else that is done to a view."""
    count, stock = int(np.prod(shape)), _noise_stock()
    if count >= len(stock):
        return random.standard_normal(shape, np.float32)
    return stock[random.integers(len(stock) - count) :][:count].reshape(shape)


@cache
def _noise_stock() -> Values:
    return np.random.default_rng(0).standard_normal(_NOISE_SAMPLES, np.float32)
