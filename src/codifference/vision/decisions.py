"""From a network's scores for one picture to labels, a verdict, boxes and a drawing.

The scores may be the model's or the chip's, which are equal.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.extract import frame_size
from codifference.golden.network.model import UNSCALED, NetworkModel
from codifference.support.arrays import Integers
from codifference.support.errors import InputError
from codifference.support.images import Image
from codifference.support.threads import for_each
from codifference.vision.boxes import Detections
from codifference.vision.drawing import draw_boxes, draw_heat, draw_labels
from codifference.vision.metrics import UNKNOWN, Answer
from codifference.vision.pictures import prepared
from codifference.vision.search import MIN_SCORE, Candidates, Search, class_number

# The answer for a picture in which no cell fires.
_QUIET = {"defects": "good", "boxes": "none"}
_CANDIDATES = 20_000


@dataclass(frozen=True, eq=False)
class Decisions:
    """`scores` has a grid (rows, columns, outputs) for each scale at which `image` was seen."""

    model: NetworkModel
    image: Image
    scores: Mapping[Fraction, Integers]

    @classmethod
    def of(cls, model: NetworkModel, image: ArrayLike, pixel_bits: int | None = None) -> Self:
        """Score a picture at all the model's scales. `pixel_bits` is the picture's depth."""
        pixels = prepared(image, model.config, pixel_bits)
        grids = for_each(lambda scale: model.scores(pixels, scale), model.scales)
        if model.task != "boxes" and not grids[0].size:
            raise InputError(f"the {frame_size(pixels)} picture holds no cell of {model.cell}")
        return cls(model, pixels, dict(zip(model.scales, grids, strict=True)))

    @property
    def labels(self) -> Integers:
        """(rows, columns): class numbers. The one after the last marks a cell that did not fire."""
        labels: Integers = self.model.labels(self.scores[UNSCALED]) % (len(self.model.classes) + 1)
        return labels

    @property
    def answer(self) -> Answer:
        """The class of most cells, and their share. Else whether any cell fired, and how surely."""
        model = self.model
        if model.task == "classes":
            *shares, unknown = np.bincount(self.labels.flat, minlength=len(model.classes) + 1)
            if unknown > sum(shares):
                return Answer(UNKNOWN, 0.0)
            return Answer(model.classes[np.argmax(shares)], float(max(shares) / self.labels.size))
        best = max(float(model.confidence(grid).max(initial=0)) for grid in self.scores.values())
        name = model.classes[0] if best >= MIN_SCORE else _QUIET[model.task]
        return Answer(name, max(best, 1 - best))

    def boxes(self, search: Search | None = None, name: str | None = None) -> Detections:
        """The objects; or a box around each patch of defective cells, or of the class `name`."""
        search = search or Search()
        label = sought_class(self.model, search, name)
        found = self._objects() if self.model.task == "boxes" else self._patches(label, search)
        return search.select(*found, frame_size(self.image))

    def drawn(self) -> Image:
        """The picture under a label map, a heat map or boxes, as the task has it."""
        model = self.model
        if model.task == "classes":
            return draw_labels(self.image, self.labels, (*model.classes, UNKNOWN), model.cell)
        if model.task == "defects":
            return draw_heat(self.image, model.confidence(self.scores[UNSCALED]), model.cell)
        return draw_boxes(self.image, self.boxes())

    def _objects(self) -> Candidates:
        grids = self.scores.items()
        boxes = np.vstack([self.model.boxes(grid, scale).reshape(-1, 4) for scale, grid in grids])
        scores = np.vstack([grid.reshape(-1, grid.shape[-1]) for _, grid in grids])
        # Ranked by the integers, which still differ where confidences have reached 1.
        best = np.argsort(-scores[:, 0], kind="stable")[:_CANDIDATES]
        return boxes[best], self.model.confidence(scores[best])

    def _patches(self, label: int, search: Search) -> Candidates:
        """Touching cells are one patch, which has the score of its best."""
        scores = self.scores[UNSCALED]
        heat = self.model.confidence(scores) * (scores.argmax(axis=-1) == label)
        # With no cell over the threshold, a lower `min_score` shows the nearest miss.
        chosen = (heat >= min(heat.max(), max(search.min_score or 0, MIN_SCORE))) & (heat > 0)
        count, patches, extents, _ = cv2.connectedComponentsWithStats(chosen.astype(np.uint8))
        peaks = np.zeros(count)
        np.maximum.at(peaks, patches, heat)
        return extents[1:, :4] * np.tile(self.model.cell, 2), peaks[1:]


def sought_class(model: NetworkModel, search: Search, name: str | None) -> int:
    """The number of the class to find, if the network can make this search."""
    if search.scales:
        raise InputError("a network searches the scales of its core, so it takes no others")
    return class_number(model.classes, name)
