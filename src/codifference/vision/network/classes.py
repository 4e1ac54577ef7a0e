"""The task of giving every cell one of several classes."""

import numpy as np

from codifference.golden.network.model import NetworkModel
from codifference.support.arrays import Integers
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.progress import track
from codifference.support.sizes import Size
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.drawing import draw_labels
from codifference.vision.metrics import UNKNOWN, Answer, ClassScores
from codifference.vision.network.task import Scored, Task, footprint
from codifference.vision.scoring import class_numbers, class_scores


class Classes(Task):
    learner, drawing, quality_name = "classes", "labels", "cells right"

    def answer(self, scored: Scored) -> Answer:
        """The class of most cells, and their share."""
        classes, labels = scored.model.classes, scored.labels
        *shares, unknown = np.bincount(labels.flat, minlength=len(classes) + 1)
        if unknown > sum(shares):
            return Answer(UNKNOWN, 0.0)
        return Answer(classes[np.argmax(shares)], float(max(shares) / labels.size))

    def draw(self, scored: Scored) -> Image:
        names, cell = (*scored.model.classes, UNKNOWN), footprint(scored.model)
        return scored.within_region(lambda part: draw_labels(part, scored.labels, names, cell))

    def score(self, model: NetworkModel, data: Dataset, pictures: Pictures) -> list[ClassScores]:
        """Of pictures, and of the cells of those that have one of the model's classes."""
        number, samples, unknown = class_numbers(model.classes), data.by_picture, len(model.classes)
        cells, unsure = [np.zeros((2, 0), int)], []

        def answer(frame: Frame) -> str:
            scored = Scored.of(model, frame.pixels, frame.bits)
            if (label := number(samples[frame.path].label)) != unknown:
                best = scored.grid.argmax(axis=-1).ravel()
                cells.append(np.stack([np.full_like(best, label), best]))
                unsure.append(int((scored.labels == unknown).sum()))
            return self.answer(scored).name

        answers = ((f.path, f.page, name) for f, name in track(pictures.each(answer), "pictures"))
        by_picture = class_scores(model.classes, data, answers)
        truth, best = np.hstack(cells)
        return [by_picture, ClassScores(model.classes, truth, best, "cells", sum(unsure))]

    def cell_decisions(self, model: NetworkModel, scores: Integers) -> Integers:
        best: Integers = scores.argmax(axis=-1)
        return best

    def evidence(
        self, model: NetworkModel, sample: Sample, frame: Size, scores: Integers
    ) -> tuple[Integers, int] | None:
        """The cells that are right, and all the cells."""
        if (label := class_numbers(model.classes)(sample.label)) == len(model.classes):
            return None
        return (scores.argmax(axis=-1) == label).sum(axis=-1), scores.shape[-2]

    def quality(self, evidence: Integers, truth: Integers) -> float | None:
        return float(evidence.sum() / truth.sum()) if truth.any() else None
