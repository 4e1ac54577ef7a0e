"""What a network's task must provide: how it is learnt, read, drawn and scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.extract import frame_size
from codifference.golden.network.cells import cropped
from codifference.golden.network.model import NetworkModel
from codifference.golden.pixel_formats import as_seen
from codifference.support.arrays import Integers
from codifference.support.errors import InputError
from codifference.support.frames import Pictures
from codifference.support.images import Image
from codifference.support.logistic import logistic
from codifference.support.sizes import Size
from codifference.support.threads import for_each
from codifference.vision.boxes import Detections
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.drawing import inset
from codifference.vision.metrics import Answer, Scores
from codifference.vision.network.thresholds import picture_score
from codifference.vision.pictures import prepared
from codifference.vision.search import MIN_SCORE, Search, class_number


@dataclass(frozen=True, eq=False)
class Scored:
    """`scores` has a grid (rows, columns, outputs) for each scale at which `image` was seen."""

    model: NetworkModel
    image: Image
    scores: Mapping[Fraction, Integers]
    unfit: str = ""  # why the picture cannot be judged, if so

    @classmethod
    def of(cls, model: NetworkModel, image: ArrayLike, pixel_bits: int | None = None) -> Self:
        """Score a picture at all the model's scales. `pixel_bits` is the picture's depth."""
        pixels, grids = seen_coordinates(model, image, pixel_bits)
        scores = dict(zip(model.scales, map(model.scores_from, grids), strict=True))
        return cls(model, pixels, scores, next(filter(None, map(model.unfit, grids)), ""))

    @property
    def grid(self) -> Integers:
        """The scores at the model's usual scale, where the picture must hold a cell."""
        if not (scores := self.scores[self.model.scale]).size:
            size, least = frame_size(self.image), self.model.least_frame
            raise InputError(f"the {size} picture holds no cell of {least}")
        return scores

    @property
    def labels(self) -> Integers:
        """(rows, columns): class numbers. The one after the last marks a cell that did not fire."""
        labels: Integers = self.model.labels(self.grid) % (len(self.model.classes) + 1)
        return labels

    @property
    def corner(self) -> tuple[int, int]:
        """Of the first cell, in the picture."""
        x, y, *_ = self.model.region or (0, 0)
        return x, y

    def within_region(self, draw: Callable[[Image], Image]) -> Image:
        """The picture, with what `draw` makes of the part that was inspected."""
        drawn = draw(cropped(self.image, self.model.region))
        return inset(self.image, drawn, self.model.region) if self.model.region else drawn

    def alarm(self) -> float:
        """From 0 to 1, and one half or more if enough cells fire at some scale."""
        model = self.model
        grids = map(model.deciding, self.scores.values())
        score = max(picture_score(grid, model.least_cells) for grid in grids)
        return float(logistic(np.array(score - model.threshold) / model.logit_unit))


def seen_coordinates(
    model: NetworkModel, image: ArrayLike, pixel_bits: int | None
) -> tuple[Image, list[Integers]]:
    """A picture on the model's scale of levels, and the chip's coordinates for it at each scale."""
    pixels = prepared(image, model.config, pixel_bits, model.training_set.depth)
    seen = as_seen(pixels, model.config)
    return pixels, for_each(lambda scale: model.coordinates(seen, scale), model.scales)


def footprint(model: NetworkModel) -> Size:
    """A cell at the usual scale, in the pixels of the picture."""
    return Size(*(round(side / model.scale) for side in model.cell))


class Task(ABC):
    """One kind of job. `tasks.TASKS` has each under the name that its models store."""

    learner: ClassVar[str]  # the module in `learning` whose function `learn` trains for it
    drawing: ClassVar[str]  # the word for what `draw` gives, in the names of files
    quality_name: ClassVar[str] = ""
    defaults: ClassVar[Mapping[str, Any]] = {}  # fields of `Config`

    @abstractmethod
    def answer(self, scored: Scored) -> Answer:
        """What the picture is as a whole."""

    @abstractmethod
    def draw(self, scored: Scored) -> Image:
        """The picture, with what the network made of it."""

    @abstractmethod
    def score(self, model: NetworkModel, data: Dataset, pictures: Pictures) -> Sequence[Scores]:
        """How the network's decisions compare with the labels."""

    def backdrop(self, scored: Scored) -> Image:
        """What `detect` draws its boxes on."""
        return self.draw(scored)

    def sought(self, model: NetworkModel, name: str | None) -> list[int]:
        """The numbers of the classes that a search for `name` finds."""
        return [class_number(model.classes, name)]

    def boxes(self, scored: Scored, labels: Sequence[int], search: Search) -> Detections:
        """Here, one around each patch of touching cells, with the score of its best."""
        model, scores = scored.model, scored.grid
        heat = model.confidence(scores) * np.isin(scores.argmax(axis=-1), labels)
        # With no cell over the threshold, a lower `min_score` shows the nearest miss.
        chosen = (heat >= min(heat.max(), max(search.min_score or 0, MIN_SCORE))) & (heat > 0)
        count, patches, extents, _ = cv2.connectedComponentsWithStats(chosen.astype(np.uint8))
        peaks = np.zeros(count)
        np.maximum.at(peaks, np.asarray(patches, np.intp), heat)
        boxes = extents[1:, :4] * np.tile(footprint(model), 2) + (*scored.corner, 0, 0)
        return search.select(boxes, peaks[1:], frame_size(scored.image))

    def cell_decisions(self, model: NetworkModel, scores: Integers) -> Integers:
        """What each cell decides, for `accuracy` to compare: here, whether it fires."""
        return model.fired(scores)

    def evidence(
        self, model: NetworkModel, sample: Sample, frame: Size, scores: Integers
    ) -> tuple[Integers, int] | None:
        """What `quality` needs of a labelled picture's scores (stages, cells, outputs)."""
        return None

    def quality(self, evidence: Integers, truth: Integers) -> float | None:
        """One figure for a stage of `accuracy`, from the `evidence` of all pictures."""
        return None
