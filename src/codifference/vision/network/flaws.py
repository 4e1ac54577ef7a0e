"""Made-up pictures: defects drawn into good ones, and surfaces that belong to no class."""

import cv2
import numpy as np

from codifference.golden.config import Config
from codifference.golden.extract import frame_size
from codifference.support.arrays import Flags, Values
from codifference.support.images import Image

# Thin flaws are the hardest to see in a cell, so most are strokes.
_STROKES = 0.7
_CONTRAST = (2.0, 6.0)  # as multiples of the surface's own grain


def flawed(image: Image, config: Config, random: np.random.Generator) -> tuple[Image, Flags]:
    """The picture with a crack, a scratch, a stain or a foreign patch, and where that is."""
    pixels, top, cell = _floats(image), _top(config), config.cell.pixels**0.5
    if random.random() < _STROKES:
        cover, fill = _stroke(image, cell, random), _shaded(pixels, top, random)
    else:
        cover = _blot(image, cell, random)
        fill = (_shaded, _retextured)[random.integers(2)](pixels, top, random)
    change, inside = cover[..., None] * (fill.clip(0, top) - pixels), cover > 0.3
    # A flaw that changes next to nothing, such as white on white, is none.
    if inside.any() and np.abs(change[inside]).max(axis=-1).mean() > _grain(pixels, top) / 2:
        return _picture(pixels + change, config), inside
    return image, np.zeros_like(inside)


def transplanted(
    image: Image, mask: Flags, host: Image, config: Config, random: np.random.Generator
) -> Image:
    """The `host` with a fainter copy of the defect that `mask` marks in `image`."""
    donor, pixels = _floats(image), _floats(host)
    defect, grain = donor - donor[~mask].mean(axis=0), pixels - pixels.mean(axis=(0, 1))
    cover = _softened(mask, 1.5)[..., None]
    strength = random.uniform(0.4, 1)
    # A plain blend would be smoother than either, and be known by that.
    change = strength * defect + ((1 - strength**2) ** 0.5 - 1) * grain
    return _picture(pixels + cover * change, config)


def foreign(config: Config, random: np.random.Generator) -> Image:
    """A few cells of noise, clouds, patches or plain grey, of any brightness and contrast."""
    size = np.multiply(config.cell, 4)
    coarseness = _between(1, 64, random) * np.exp(random.normal(0, 0.5, 2))
    shape = np.ceil(size / np.maximum(coarseness, 1))[::-1].astype(int)
    channels = 3 if config.needs_colour else 1
    noise = random.standard_normal((*shape, random.choice([1, channels])), np.float32)
    way = int(random.choice([cv2.INTER_NEAREST, cv2.INTER_CUBIC]))
    pattern = _floats(cv2.resize(noise, size.tolist(), interpolation=way))
    pattern = np.tanh(pattern * _between(0.3, 10, random)) * _between(0.002, 0.7, random)
    colour = random.uniform(-0.05, 1.05) + random.normal(0, random.uniform(0, 0.2), channels)
    return _picture((colour + pattern) * _top(config), config)


def _top(config: Config) -> int:
    return (1 << config.pixel_bits) - 1


def _floats(image: Image) -> Values:
    return np.atleast_3d(image).astype(np.float32)


def _picture(pixels: Values, config: Config) -> Image:
    levels = pixels.round().clip(0, _top(config))
    kind = np.uint8 if config.pixel_bits == 8 else np.uint16
    return (levels if config.needs_colour else levels[..., 0]).astype(kind)


def _softened(values: Image, deviation: float) -> Values:
    return np.asarray(cv2.GaussianBlur(values.astype(np.float32), (0, 0), deviation), np.float32)


def _between(low: float, high: float, random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _grain(pixels: Values, top: int) -> float:
    """How much the surface varies by itself, which a flaw must outdo to be seen."""
    sample = pixels[::3, ::3]
    spread = np.abs(sample - cv2.blur(sample, (9, 9)).reshape(sample.shape)).mean()
    return float(1.25 * spread + top / 100)


def _stroke(image: Image, cell: float, random: np.random.Generator) -> Values:
    """A wandering line in any direction, of changing width."""
    pieces = 12
    length = cell * _between(2, 8, random)
    bends = random.normal(0, random.uniform(0, 0.25), (2, pieces))
    angles = random.uniform(0, 2 * np.pi) + bends[0].cumsum() + bends[1]
    path = np.column_stack([np.cos(angles), np.sin(angles)]).cumsum(axis=0) * length / pieces
    path += np.multiply(frame_size(image), random.uniform(0.3, 0.7, 2)) - path.mean(axis=0)
    width = _between(0.7, 4, random)
    widths = width * np.linspace(random.uniform(0.5, 1.4), random.uniform(0.5, 1.4), pieces)
    # Drawn at twice the size, for widths between whole pixels.
    canvas = np.zeros(np.multiply(image.shape[:2], 2), np.uint8)
    points = (2 * path).round().astype(int).tolist()
    for start, end, thickness in zip(points, points[1:], widths, strict=False):
        cv2.line(canvas, start, end, 255, max(1, round(2 * thickness)))
    cover = cv2.resize(canvas, frame_size(image), interpolation=cv2.INTER_AREA) / np.float32(255)
    return _softened(cover, random.uniform(0.3, 0.9))


def _blot(image: Image, cell: float, random: np.random.Generator) -> Values:
    """A ragged patch, with a sharp or a soft edge."""
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    radius = cell * _between(0.3, 2, random)
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.6, 1.3, (10, 1))
    outline = outline @ (np.eye(2) + random.normal(0, 0.25, (2, 2))) * radius
    outline += np.multiply(frame_size(image), random.uniform(0.3, 0.7, 2))
    cover = np.zeros(image.shape[:2], np.float32)
    cv2.fillPoly(cover, [outline.round().astype(np.int32)], 1)
    return _softened(cover, _between(0.4, 0.5 + radius / 5, random))


def _shaded(pixels: Values, top: int, random: np.random.Generator) -> Values:
    """The surface made darker or lighter, perhaps tinted, and keeping some of its grain."""
    step = _grain(pixels, top) * _between(*_CONTRAST, random) * random.choice([-1, 1])
    tint = 1 + random.normal(0, random.choice([0, 1]), pixels.shape[2]) * (pixels.shape[2] > 1)
    local = cv2.blur(pixels, (15, 15)).reshape(pixels.shape)
    shaded: Values = (
        local + (pixels - local) * random.uniform(0.3, 1) + (step * tint).astype(np.float32)
    )
    return shaded


def _retextured(pixels: Values, top: int, random: np.random.Generator) -> Values:
    """The surface smoothed, roughened, or replaced by a turned and enlarged part of itself."""
    frame = frame_size(pixels)
    other: Image
    match random.integers(3):
        case 0:
            other = _softened(pixels, random.uniform(1.5, 4))
        case 1:
            coarse = (np.divide(frame[::-1], random.uniform(1, 4)) + 1).astype(int)
            noise = cv2.resize(random.standard_normal(coarse, np.float32), frame)[..., None]
            other = pixels + noise * _grain(pixels, top) * random.uniform(1.5, 3)
        case _:
            middle = np.multiply(frame, random.uniform(0.3, 0.7, 2)).tolist()
            turn = cv2.getRotationMatrix2D(middle, random.uniform(20, 160), random.uniform(1.8, 3))
            other = cv2.warpAffine(pixels, turn, frame, borderMode=cv2.BORDER_REFLECT)
    return np.reshape(other, pixels.shape)
