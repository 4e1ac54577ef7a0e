"""The task of finding objects over several scales, with the class and the box of each."""

from collections.abc import Sequence
from functools import partial
from types import MappingProxyType

import numpy as np

from codifference.golden.extract import frame_size
from codifference.golden.network.model import NetworkModel
from codifference.support.frames import Pictures
from codifference.support.images import Image
from codifference.support.sizes import Size
from codifference.vision.boxes import Detections
from codifference.vision.data.dataset import Dataset
from codifference.vision.drawing import draw_boxes
from codifference.vision.metrics import Answer, BoxScores
from codifference.vision.network.task import Scored, Task
from codifference.vision.scoring import box_scores
from codifference.vision.search import MIN_SCORE, Search

CELL = Size(8, 8)
_CANDIDATES = 20_000


class Objects(Task):
    learner, drawing = "objects", "boxes"
    defaults = MappingProxyType({"features": "texture", "cell": CELL})

    def answer(self, scored: Scored) -> Answer:
        """The class of the best cell if any fired, and how surely."""
        alarm, classes = scored.alarm(), scored.model.classes
        if alarm < MIN_SCORE:
            return Answer("none", 1 - alarm)
        cells = np.vstack([grid.reshape(-1, grid.shape[-1]) for grid in scored.scores.values()])
        return Answer(classes[cells[:, : len(classes)].max(axis=0).argmax()], alarm)

    def draw(self, scored: Scored) -> Image:
        every = self.sought(scored.model, None)
        return draw_boxes(scored.image, self.boxes(scored, every, Search()))

    def score(self, model: NetworkModel, data: Dataset, pictures: Pictures) -> list[BoxScores]:
        return [box_scores(partial(self.detect, model), data, pictures)]

    def backdrop(self, scored: Scored) -> Image:
        return scored.image

    def sought(self, model: NetworkModel, name: str | None) -> list[int]:
        return [*range(len(model.classes))] if name is None else super().sought(model, name)

    def boxes(self, scored: Scored, labels: Sequence[int], search: Search) -> Detections:
        model, grids = scored.model, scored.scores.items()
        boxes = np.vstack([model.boxes(grid, scale).reshape(-1, 4) for scale, grid in grids])
        scores = np.vstack([grid.reshape(-1, grid.shape[-1]) for _, grid in grids])
        classes = scores[:, : len(model.classes)].argmax(axis=1)
        # Ranked by the integers, which still differ where confidences have reached 1.
        best = np.argsort(-model.deciding(scores), kind="stable")
        best = best[np.isin(classes[best], labels)][:_CANDIDATES]
        names = np.array(model.classes)[classes[best]] if len(model.classes) > 1 else None
        boxes, frame = boxes[best] + (*scored.corner, 0, 0), frame_size(scored.image)
        return search.select(boxes, model.confidence(scores[best]), frame, classes=names)

    def detect(
        self, model: NetworkModel, image: Image, search: Search, bits: int | None
    ) -> Detections:
        return self.boxes(Scored.of(model, image, bits), self.sought(model, None), search)
