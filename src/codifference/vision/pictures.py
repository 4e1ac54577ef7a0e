"""Pictures as training and trained models take them."""

from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.config import Config
from codifference.golden.describe import resolve_config
from codifference.golden.describe_files import frame_pixels
from codifference.golden.inputs import check_image, integer_array
from codifference.support import depth
from codifference.support.errors import InputError, naming
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.model_archives import TrainingSet

# Fields of `Config`, or a whole one as "config".
Fields = Mapping[str, Any]

_AS_IT_IS = depth.FileDepth()


def has_colour(image: ArrayLike) -> bool:
    """False of a grey picture, even if it was saved with three channels."""
    pixels = integer_array(image, "a picture")
    return pixels.ndim == 3 and bool((pixels[..., 1:3] != pixels[..., :1]).any())


def config_for(bits: int, features: str | Iterable[str], fields: Fields) -> Config:
    """A task's usual `features` at the pictures' depth, unless `fields` says otherwise."""
    given = {"config": None, **fields}
    return resolve_config(given.pop("config"), {"features": features, "pixel_bits": bits}, **given)


def training_pictures(files: Iterable[Path], fields: Fields) -> Pictures:
    """The files, once their depth is known: a model's coordinates depend on it."""
    core = fields.get("config")
    bits = resolve_config(core, {}).pixel_bits if core else fields.get("pixel_bits")
    return Pictures(files, bits).keep_fingerprints().require_depth()


def training_set(pictures: Pictures) -> TrainingSet:
    """What a model keeps of `training_pictures`. They are read now, if they have not all been."""
    if {file for file, _ in pictures.fingerprints} != set(pictures.files):
        deque(pictures, maxlen=0)
    return TrainingSet.of(pictures.fingerprints.values(), pictures.file_depth())


def training_pixels(frame: Frame, config: Config) -> Image:
    """A frame's pixels, if it has the depth of the others."""
    pixels = frame_pixels(frame._replace(pixels=_coloured(frame.pixels, config)), config)
    with naming(frame.name):
        return prepared(pixels, config)


def prepared(
    image: ArrayLike,
    config: Config,
    stated: int | None = None,
    trained: depth.FileDepth = _AS_IT_IS,
) -> Image:
    """The picture on the scale of a model. A grey one has equal r, g and b.

    `stated` is the picture's depth, if known. Without it, 16-bit samples are read as those were
    that the model was `trained` on.
    """
    pixels = integer_array(image, "a picture")
    if pixels.dtype == np.uint8:
        if not stated and config.pixel_bits > 8:
            raise InputError(
                f"the picture has 8 bits a pixel, and pixel_bits is {config.pixel_bits}"
            )
        stated = 8
    if pixels.size and stated != config.pixel_bits and (stated or pixels.dtype == np.uint16):
        pixels = depth.for_model(pixels, stated, config.pixel_bits, trained)
    kind = np.uint8 if config.pixel_bits == 8 else np.uint16
    return check_image(_coloured(pixels, config), config).astype(kind, copy=False)


def _coloured(pixels: Image, config: Config) -> Image:
    return np.dstack([pixels] * 3) if pixels.ndim == 2 and config.needs_colour else pixels
