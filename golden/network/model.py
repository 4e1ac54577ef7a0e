"""A trained network: what it scores, what it decides, and its file."""

import dataclasses
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.config import Config
from codifference.golden.config_file import config_from_toml, config_to_toml
from codifference.golden.descriptors import Descriptors
from codifference.golden.extract import frame_size, luma
from codifference.golden.inputs import check_image
from codifference.golden.model import model_image
from codifference.golden.network.coordinate_format import coordinate_count
from codifference.golden.network.coordinates import coordinates
from codifference.golden.network.layers import ARRAYS, Layers, hidden_values, output_scores
from codifference.golden.network.scaler import scale_step, scaled
from codifference.support.arrays import Flags, Floats, Integers, Values
from codifference.support.errors import InputError
from codifference.support.logistic import logistic
from codifference.support.model_archives import (
    TrainingSet,
    opened_model,
    write_model,
)
from codifference.support.numbers import whole_number
from codifference.support.regions import grid_regions
from codifference.support.sizes import Size

if TYPE_CHECKING:
    from codifference.golden.network.config import NetworkConfig

VERSION = 2
BOX_OUTPUTS = ("score", "left", "top", "right", "bottom")
# The outputs of each task that has one class. A network of classes has an output for each.
_OUTPUTS = {"defects": ("score",), "boxes": BOX_OUTPUTS}
TASKS = ("classes", *_OUTPUTS)
MAX_SCALES = 8
MAX_BOX_SHIFT = 8
THRESHOLD_BITS = 24
UNSCALED = Fraction(1)
_FLOAT = "float_"


@dataclass(frozen=True, eq=False)
class NetworkModel:
    """A network behind the video core `config`, with one output for each of its `classes`.

    A network for boxes has one class, and four more outputs for the edges of the box.
    """

    config: Config
    task: str
    classes: tuple[str, ...]
    layers: Layers
    threshold: int = 0
    scales: tuple[Fraction, ...] = (UNSCALED,)
    box_shift: int = 0  # fraction bits of a box's edges
    logit_unit: float = 1.0  # the rise in score that makes the odds e times better
    # The layers' arrays as training had them before it rounded any weight, for `accuracy`.
    floats: dict[str, Values] = dataclasses.field(default_factory=dict)
    training_set: TrainingSet = dataclasses.field(default_factory=TrainingSet)
    kind: ClassVar[str] = "network"

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise InputError(f"task must be one of {', '.join(TASKS)}, not {self.task!r}")
        if self.config.core != "video":
            raise InputError("a network runs behind the video core")
        if self.layers.inputs != coordinate_count(self.config):
            raise InputError("the hidden layer does not fit the features")
        outputs = len(_OUTPUTS.get(self.task, self.classes))
        if self.layers.outputs != outputs or (self.task in _OUTPUTS and len(self.classes) != 1):
            raise InputError("the output layer does not fit the classes")
        whole_number("the number of scales", len(self.scales), 1, MAX_SCALES)
        for scale in self.scales:
            check_scale(scale, self.config)
        limit = 1 << THRESHOLD_BITS - 1
        whole_number("threshold", self.threshold, -limit, limit - 1)
        whole_number("box_shift", self.box_shift, 0, MAX_BOX_SHIFT)
        if not 0 < self.logit_unit < np.inf:
            raise InputError(f"logit_unit must be positive, not {self.logit_unit}")
        shapes = {name: getattr(self.layers, name).shape for name in ARRAYS}
        finite = {name: a.shape for name, a in self.floats.items() if np.isfinite(a).all()}
        if self.floats and finite != shapes:
            raise InputError("the float weights do not fit the layers")

    @property
    def cell(self) -> Size:
        return self.config.cell

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def core_config(self, **options: Any) -> "NetworkConfig":
        """The core that runs this network. `options` are `events`, and fields of `Config`."""
        from codifference.golden.network.config import NetworkConfig

        return NetworkConfig.of(self, **options)

    def scores(self, image: ArrayLike, scale: Fraction = UNSCALED) -> Integers:
        """int64 (rows, columns, outputs) for the whole cells of a picture, as the chip has them."""
        return self.scores_from(cell_coordinates(image, self.config, scale))

    def scores_from(self, grid: Integers) -> Integers:
        """The scores of a grid of coordinates (rows, columns, inputs)."""
        return output_scores(hidden_values(grid, self.layers), self.layers)

    def deciding(self, scores: Integers) -> Integers:
        """(rows, columns): the score that meets the threshold. Of classes, it is the best one's."""
        best: Integers = scores[..., : len(self.classes)].max(axis=-1)
        return best

    def fired(self, scores: Integers) -> Flags:
        return self.deciding(scores) >= self.threshold

    def labels(self, scores: Integers) -> Integers:
        """(rows, columns): the first class with the best score, or -1 under the threshold."""
        return np.where(self.fired(scores), scores[..., : len(self.classes)].argmax(axis=-1), -1)

    def confidence(self, scores: Integers) -> Floats:
        """(rows, columns): the deciding score from 0 to 1, with the threshold at one half."""
        return logistic((self.deciding(scores) - self.threshold) / self.logit_unit)

    def boxes(self, scores: Integers, scale: Fraction = UNSCALED) -> Floats:
        """(rows, columns, 4): each cell's box as x, y, width and height in the unscaled picture.

        The outputs are the box's edges, in scaled pixels from the cell's top left corner.
        """
        corners = np.indices(scores.shape[:2])[::-1].transpose(1, 2, 0) * self.cell
        edges = scores[..., 1:] >> self.box_shift
        sides = np.maximum(edges[..., 2:] - edges[..., :2], 1)
        boxes = np.concatenate([corners + edges[..., :2], sides], axis=-1)
        return np.asarray(boxes / float(scale), np.float64)

    def save(self, path: Path | str) -> None:
        metadata = {
            "config": config_to_toml(self.config),
            "task": self.task,
            "classes": self.classes,
            "hidden_shift": int(self.layers.hidden_shift),
            "threshold": int(self.threshold),
            "scales": [str(scale) for scale in self.scales],
            "box_shift": int(self.box_shift),
            "logit_unit": float(self.logit_unit),
        }
        arrays = {name: getattr(self.layers, name).astype(np.int16) for name in ARRAYS}
        arrays |= {_FLOAT + name: array for name, array in self.floats.items()}
        write_model(path, self.kind, VERSION, metadata, arrays, self.training_set)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        with opened_model(path, cls.kind, VERSION) as (archive, training_set):
            stored, arrays = archive.metadata, {name: archive.arrays[name] for name in ARRAYS}
            return cls(
                config_from_toml(stored["config"]),
                stored["task"],
                tuple(map(str, stored["classes"])),
                Layers(hidden_shift=int(stored["hidden_shift"]), **arrays),
                int(stored["threshold"]),
                tuple(map(Fraction, stored["scales"])),
                int(stored["box_shift"]),
                float(stored["logit_unit"]),
                {n: archive.arrays[_FLOAT + n] for n in ARRAYS if _FLOAT + n in archive.arrays},
                training_set,
            )


def check_scale(scale: Fraction, config: Config) -> None:
    scale_step(scale)
    if scale != UNSCALED and config.needs_colour:
        raise InputError("the scaler takes grey levels, so a network for boxes has no r, g or b")


def grey_levels(pixels: Integers) -> Integers:
    """A picture as the core sees it when no feature needs colour."""
    return pixels if pixels.ndim == 2 else luma(pixels).astype(pixels.dtype)


def cell_descriptors(
    image: ArrayLike, config: Config, scale: Fraction = UNSCALED
) -> tuple[Descriptors, Size]:
    """The whole cells of the scaled picture in raster order, and their columns and rows."""
    pixels = check_image(image, config)
    if scale != UNSCALED:
        check_scale(scale, config)
        narrow = pixels.astype(np.uint8 if config.pixel_bits == 8 else np.uint16, copy=False)
        pixels = scaled(grey_levels(narrow), scale)
    grid = Size(*map(int, np.floor_divide(frame_size(pixels), config.cell)))
    if not grid.pixels:
        return model_image(np.zeros((1, 1, 3), np.uint8), [], config), grid
    regions = grid_regions(Size(*map(int, np.multiply(grid, config.cell))), config.cell)
    return model_image(pixels, regions, config), grid


def cell_coordinates(image: ArrayLike, config: Config, scale: Fraction = UNSCALED) -> Integers:
    """The network's inputs (rows, columns, inputs) for a picture."""
    descriptors, grid = cell_descriptors(image, config, scale)
    return coordinates(descriptors).reshape(grid.height, grid.width, coordinate_count(config))
