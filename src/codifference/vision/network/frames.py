"""The pictures that a network learns from, and the part of them that is held out."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from codifference.golden.config import COLOUR_FORMATS, Config
from codifference.golden.describe import resolve_config
from codifference.golden.extract import frame_size
from codifference.golden.features import CHANNELS, PRESETS
from codifference.golden.network.cells import grey_levels
from codifference.support.errors import InputError, naming
from codifference.support.images import Image
from codifference.support.progress import track
from codifference.support.sizes import Size
from codifference.support.text import counted
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.pictures import has_colour, prepared, training_pictures

_DEEPEST = 12
_RUNS, _EVERY = 15, 5


class TrainingFrames:
    """Frames by number, and the core for them. Each pass reads them anew, so any number will do.

    `fields` of `Config`, or a whole one as `config`, override `defaults` and what the pictures
    suggest. The video core takes 12 bits at most, so deeper pictures lose their lowest.
    """

    def __init__(self, data: Dataset, fields: dict[str, Any], **defaults: Any) -> None:
        self.data, by_picture = data, data.by_picture
        self.pictures, given = training_pictures(by_picture, fields), dict(fields)
        if whole := given.pop("config", None):
            given = asdict(resolve_config(whole, {}, **given)) | {"core": "video"}
        seen = [
            (frame.path, frame_size(frame.pixels), has_colour(frame.pixels))
            for frame in track(self.pictures, "pictures")
        ]
        self.samples: list[Sample] = [by_picture[path] for path, _, _ in seen]
        self.sizes: list[Size] = [size for _, size, _ in seen]
        in_colour = given.get("pixel_format", "rgb") in COLOUR_FORMATS
        if in_colour and any(colour for _, _, colour in seen):
            defaults.setdefault("features", (*CHANNELS, *PRESETS["texture"][1:]))
        bits = min(self.pictures.first.depth, _DEEPEST)
        self.config = Config.of(**{"core": "video", **defaults, **given, "pixel_bits": bits})
        if self.config.core != "video":
            raise InputError("a network runs behind the video core; leave out core")
        for path, size, _ in seen:
            if np.less(size, self.config.cell).any():
                raise InputError(f"{path} is {size}, smaller than the cell of {self.config.cell}")
        for sample, following in pairwise(self.samples):
            if sample is following and sample.located:
                raise InputError(
                    f"{sample.picture} has several frames; save the marked ones as files"
                )

    def __len__(self) -> int:
        return len(self.samples)

    def read(self, label: str) -> Iterator[tuple[int, Image]]:
        """Each frame's number and pixels, which are grey unless the features need colour."""
        config = self.config
        for frame in track(self.pictures, label, len(self)):
            with naming(frame.name):
                pixels = prepared(frame.pixels, config, frame.depth)
            yield frame.number, pixels if config.needs_colour else grey_levels(pixels)


def held_out(numbers: Sequence[int]) -> set[int]:
    """About a fifth, or none of fewer than three. They come in runs, as neighbours are alike."""
    runs = min(len(numbers), _RUNS)
    return {n for place, n in enumerate(numbers) if place * runs // len(numbers) % _EVERY == 2}


def cut_strip(image: Image, cell: Size) -> tuple[Image, Image]:
    """Of a picture with too few others like it: the part that trains, and a last sixth to hold out.

    The strip is empty if it would hold no cell.
    """
    axis = int(image.shape[1] / cell.width > image.shape[0] / cell.height)
    length, side = image.shape[axis], cell[1 - axis]
    kept, strip = np.split(image, [length - round(length / 6 / side - 0.25) * side], axis)
    return kept, strip


def held_part(pictures: int, total: int) -> str:
    """Whatever of the `total` is not a whole picture is a strip of one."""
    parts = {"picture": pictures, "strip": total - pictures}
    return " and ".join(counted(count, noun) for noun, count in parts.items() if count)
