"""From a picture to its features."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.config import Config
from codifference.golden.features import CHANNELS, DERIVATIVES, POSITIONS
from codifference.golden.inputs import check_image as check_image
from codifference.golden.inputs import integer_array
from codifference.support.arrays import Integers
from codifference.support.regions import check_regions
from codifference.support.sizes import Size

GREY_WEIGHTS = (77, 150, 29)


def luma(colours: Integers) -> Integers:
    """The grey levels of (..., 3), in 32 bits or more."""
    return np.asarray(colours @ np.array(GREY_WEIGHTS, np.int32) + 128 >> 8)


def picture_defaults(image: ArrayLike) -> dict[str, Any]:
    """The fields of `Config` that a picture suggests: 16 bits for uint16, else 8; grey or rgb."""
    pixels = integer_array(image, "a picture")
    deep = pixels.dtype.kind == "u" and pixels.itemsize == 2
    colour = pixels.ndim == 3 and pixels.shape[2] >= 3
    return {"pixel_bits": 16 if deep else 8, "pixel_format": "rgb" if colour else "grey"}


def frame_size(image: Integers) -> Size:
    return Size(image.shape[1], image.shape[0])


def feature_planes(image: ArrayLike, config: Config) -> Integers:
    """Raw features of a whole picture, int32 (d, h, w). `x` and `y` span the picture."""
    pixels = check_image(image, config)
    return _planes(pixels, (0, 0, *frame_size(pixels)), config)


def region_vectors(image: ArrayLike, regions: ArrayLike, config: Config) -> Iterator[Integers]:
    """Each region's raw feature vectors, int64 (n, d) in raster order: a region core's input."""
    pixels = check_image(image, config)
    for region in check_regions(regions, frame_size(pixels)).tolist():
        yield _planes(pixels, region, config).reshape(len(config.features), -1).T.astype(np.int64)


def positions(length: int, pixel_bits: int) -> Integers:
    """The feature `x` along a region's width, or `y` along its height."""
    return np.arange(length) * ((1 << pixel_bits) - 1) // max(length - 1, 1)


def _planes(pixels: Integers, region: Sequence[int], config: Config) -> Integers:
    x, y, width, height = region
    rows = np.arange(y - 1, y + height + 1).clip(0, pixels.shape[0] - 1)
    columns = np.arange(x - 1, x + width + 1).clip(0, pixels.shape[1] - 1)
    box = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    patch = box.take(rows - rows[0], 0).take(columns - columns[0], 1)
    grey = patch if patch.ndim == 2 else luma(patch)
    narrow = max(word.maximum for word in config.words) < 1 << 15
    grey = grey.astype(np.int16 if narrow else np.int32)
    planes = np.empty((len(config.features), height, width), np.int32)
    for plane, name in zip(planes, config.features, strict=True):
        if name in POSITIONS:
            ramp = positions(width if name == "x" else height, config.pixel_bits)
            plane[:] = ramp if name == "x" else ramp[:, None]
        elif name in CHANNELS:
            plane[:] = patch[1:-1, 1:-1, CHANNELS.index(name)]
        else:
            total = np.zeros((height, width), grey.dtype)
            for (dx, dy), weight in DERIVATIVES.get(name, {(0, 0): 1}).items():
                term = grey[1 + dy :, 1 + dx :][:height, :width]
                scaled = term if abs(weight) == 1 else abs(weight) * term
                (np.add if weight > 0 else np.subtract)(total, scaled, out=total)
            plane[:] = np.abs(total, out=total)
    return planes
