"""The frames in files and folders, and their descriptors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from codifference.golden.config import Config
from codifference.golden.describe import for_grid
from codifference.golden.descriptors import Descriptors, concatenate
from codifference.golden.extract import check_image, frame_size, picture_defaults
from codifference.golden.model import model_image
from codifference.support.errors import InputError, naming
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.progress import track
from codifference.support.region_files import RegionFile
from codifference.support.regions import grid_regions
from codifference.support.sizes import Size

# Makes the configuration from a picture's `picture_defaults`.
Configure = Callable[..., Config]


def picture_config(pictures: Pictures, configure: Configure, **defaults: Any) -> Config:
    """The configuration at the pictures' depth, which must be known if the result depends on it."""
    first = pictures.first
    config = configure(**defaults | picture_defaults(first.pixels) | {"pixel_bits": first.depth})
    if any(word.kept_maximum != word.maximum for word in config.words):
        pictures.require_depth()
    return config


def frame_pixels(frame: Frame, config: Config) -> Image:
    """A frame's pixels, if they suit the configuration that `picture_config` made."""
    if frame.depth != config.pixel_bits:
        raise InputError(
            f"{frame.name} differs: the input mixes {config.pixel_bits}-bit and "
            f"{frame.depth}-bit frames"
        )
    with naming(frame.name):
        return check_image(frame.pixels, config)


def describe_pictures(
    pictures: Pictures, config: Config, regions: RegionFile | Size | None = None
) -> Descriptors:
    """Describe each frame: its regions, or its grid of cells of a size, or else all of it.

    Running means always have a grid, by default that of the configuration.
    """

    def described(frame: Frame) -> Descriptors:
        pixels = frame_pixels(frame, config)
        size = frame_size(pixels)
        cell = None if isinstance(regions, RegionFile) else regions
        with naming(frame.name):
            chosen = for_grid(config, cell, size)
        if isinstance(regions, RegionFile):
            boxes = regions.of(frame)
        else:
            boxes = grid_regions(size, cell or (chosen.cell if chosen.running else size))
        return model_image(pixels, boxes, chosen).replace(frames=np.full(len(boxes), frame.number))

    parts = [part for _, part in track(pictures.each(described), "frames")]
    joined = concatenate(parts) if parts[1:] else parts[0]
    if isinstance(regions, RegionFile) and not len(joined):
        regions.check()
    return (joined if pictures.sources[1:] else joined.replace(frames=None)).named(pictures.sources)
