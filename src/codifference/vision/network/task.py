"""What a network's task must provide: how it is learnt, read, drawn and scored."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.extract import frame_size
from codifference.golden.network.cells import UNSCALED
from codifference.golden.network.model import NetworkModel
from codifference.support.arrays import Integers
from codifference.support.errors import InputError
from codifference.support.frames import Pictures
from codifference.support.images import Image
from codifference.support.sizes import Size
from codifference.support.threads import for_each
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.metrics import Answer, Scores
from codifference.vision.network.frames import TrainingFrames
from codifference.vision.network.recipe import NetworkRecipe
from codifference.vision.pictures import prepared
from codifference.vision.search import MIN_SCORE, Candidates, Search


@dataclass(frozen=True, eq=False)
class Scored:
    """`scores` has a grid (rows, columns, outputs) for each scale at which `image` was seen."""

    model: NetworkModel
    image: Image
    scores: Mapping[Fraction, Integers]

    @classmethod
    def of(cls, model: NetworkModel, image: ArrayLike, pixel_bits: int | None = None) -> Self:
        """Score a picture at all the model's scales. `pixel_bits` is the picture's depth."""
        pixels = prepared(image, model.config, pixel_bits, model.training_set.depth)
        grids = for_each(lambda scale: model.scores(pixels, scale), model.scales)
        return cls(model, pixels, dict(zip(model.scales, grids, strict=True)))

    @property
    def grid(self) -> Integers:
        """The scores of the unscaled picture, which must hold a cell."""
        if not self.scores[UNSCALED].size:
            size, cell = frame_size(self.image), self.model.cell
            raise InputError(f"the {size} picture holds no cell of {cell}")
        return self.scores[UNSCALED]

    @property
    def labels(self) -> Integers:
        """(rows, columns): class numbers. The one after the last marks a cell that did not fire."""
        labels: Integers = self.model.labels(self.grid) % (len(self.model.classes) + 1)
        return labels


def alarm(model: NetworkModel, grids: Iterable[Integers], quiet: str) -> Answer:
    """The model's class if any cell fired, and else `quiet`; and how surely."""
    best = max(float(model.confidence(grid).max(initial=0)) for grid in grids)
    return Answer(model.classes[0] if best >= MIN_SCORE else quiet, max(best, 1 - best))


class Learnt(NamedTuple):
    """A network, and its scores on the held-out `part` of its data, which set its threshold."""

    model: NetworkModel
    source: str
    part: str = ""
    scores: Scores | None = None


class Task(ABC):
    """One kind of job. `tasks.TASKS` has each under the name that its models store."""

    drawing: ClassVar[str]  # the word for what `draw` gives, in the names of files
    quality_name: ClassVar[str] = ""
    defaults: ClassVar[Mapping[str, Any]] = {}  # fields of `Config`

    @abstractmethod
    def learn(self, frames: TrainingFrames, recipe: NetworkRecipe) -> Learnt:
        """Make examples of the frames, fit a network to them, and set its threshold."""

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

    def candidates(self, scored: Scored, label: int, search: Search) -> Candidates:
        """Boxes to choose from: here, each patch of touching cells, with the score of its best."""
        model, scores = scored.model, scored.grid
        heat = model.confidence(scores) * (scores.argmax(axis=-1) == label)
        # With no cell over the threshold, a lower `min_score` shows the nearest miss.
        chosen = (heat >= min(heat.max(), max(search.min_score or 0, MIN_SCORE))) & (heat > 0)
        count, patches, extents, _ = cv2.connectedComponentsWithStats(chosen.astype(np.uint8))
        peaks = np.zeros(count)
        np.maximum.at(peaks, patches, heat)
        return extents[1:, :4] * np.tile(model.cell, 2), peaks[1:]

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
