"""What every kind of detection shares: the scales to try, and which boxes to report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from codifference.support.arrays import Floats
from codifference.support.errors import InputError
from codifference.support.sizes import Size
from codifference.vision.boxes import Boxes, Detections, suppress, whole_pixels

Candidates = tuple[Boxes, Floats]

MAX_DETECTIONS = 1000
# Training puts the threshold of a model at this score.
MIN_SCORE = 0.5
SMALLEST_SCALE = 1 / 16


@dataclass(frozen=True)
class Search:
    """Report up to `limit` boxes of at least `min_score` that share at most `overlap` (IoU).

    `scales` is the least and the greatest size to try, as multiples of the object's own. Without
    `min_score`, the threshold is that of the model or the template.
    """

    limit: int = 10
    min_score: float | None = None
    overlap: float = 0.2
    scales: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.limit <= MAX_DETECTIONS:
            raise InputError(f"limit must be from 1 to {MAX_DETECTIONS}, not {self.limit}")
        for name in ("min_score", "overlap"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}")
        if self.scales and not SMALLEST_SCALE <= self.scales[0] <= self.scales[1]:
            raise InputError(
                f"scales must be the least, from {SMALLEST_SCALE}, then the greatest, "
                f"not {self.scales}"
            )

    @classmethod
    def for_scoring(cls, objects: int) -> Self:
        """Boxes of any score, and enough of them for a picture with so many objects."""
        return cls(min(max(cls.limit, 2 * objects), MAX_DETECTIONS), min_score=0)

    def select(
        self,
        boxes: Boxes,
        scores: Floats,
        frame: Size,
        threshold: float = MIN_SCORE,
        classes: NDArray[np.str_] | None = None,
    ) -> Detections:
        regions = whole_pixels(boxes, frame)
        kept = suppress(regions, scores, self.overlap, self.limit + 1)
        kept = kept[scores[kept] >= (threshold if self.min_score is None else self.min_score)]
        found = Detections(regions[kept[: self.limit]], scores[kept[: self.limit]])
        found.cut = len(kept) > self.limit
        found.classes = () if classes is None else tuple(classes[kept[: self.limit]].tolist())
        return found


def class_number(classes: Sequence[str], name: str | None) -> int:
    """Where the class to find stands. A model's only class needs no name."""
    if name not in classes and (name is not None or len(classes) > 1):
        raise InputError(f"name the class to find, one of {', '.join(classes)}")
    return classes.index(name) if name else 0
