"""Training a detector on pictures with boxes, and on its own mistakes in them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from codifference.golden.config import Config
from codifference.golden.extract import frame_size
from codifference.support.arrays import Values
from codifference.support.errors import InputError
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.logistic import logistic, logit
from codifference.support.progress import logger, track
from codifference.support.regions import Regions, check_regions
from codifference.support.text import counted
from codifference.vision.blas import one_blas_thread
from codifference.vision.boxes import Boxes, moved, overlaps, steps_between
from codifference.vision.cell_window import CellWindow
from codifference.vision.data.dataset import Dataset
from codifference.vision.detector import PROPOSALS, Detector, Proposer, refined
from codifference.vision.metrics import BoxScores, best_threshold
from codifference.vision.model import Trained
from codifference.vision.perceptron import Perceptron
from codifference.vision.pictures import (
    Fields,
    config_for,
    training_pictures,
    training_pixels,
    training_set,
)
from codifference.vision.pyramid import Pyramid
from codifference.vision.search import MIN_SCORE, Search

Marked = Mapping[Path, Regions]

SMALLEST_BOX = 8
_HELD_OUT = 4
# Held-out objects that weigh as much as the scorer's own threshold.
_PRIOR_OBJECTS = 5
# Weight decay, times the number of objects.
_DECAY = 100
_OBJECT_CELLS = 10
# Examples of each kind, over all pictures.
_EXAMPLES = 8000
# Overlaps above which a box counts as on an object, and as near enough to be moved onto it.
_HIT, _NEAR = 0.65, 0.25
_RIDGE = 0.1
# Standard deviations of a step: centre across and down, log width and log height.
_JITTER = np.array([0.15, 0.15, 0.22, 0.2])


def train_detector(marked: Marked, seed: int = 0, **fields: Any) -> Detector:
    """Learn the objects marked in pictures. Whatever is not marked is taken as background.

    `config=`, or single fields of `Config`, override the defaults.
    """
    return fit_detector(Dataset.of_boxes(marked).labelled(), {"seed": seed}, fields).model


@one_blas_thread()
def fit_detector(data: Dataset, options: Mapping[str, Any], fields: Fields) -> Trained[Detector]:
    """A first detector, trained without every fourth picture, finds the best threshold on those.

    They are then learnt too, and the scorer is shifted to give that threshold the score 0.5.
    """
    marked = data.boxes
    if len(data.box_classes) > 1:
        logger.warning("a detector learns the classes as one; --method network tells them apart")
    pictures = training_pictures(marked, fields)
    config = config_for(pictures.first.depth, "texture", fields)
    learner = _Learner(marked, pictures.bits, config, options["seed"])
    # Pictures with objects come first, so that both parts get their share.
    fourths = sorted(marked, key=lambda path: not len(marked[path]))[_HELD_OUT - 1 :: _HELD_OUT]
    held_out = {path: marked[path] for path in fourths}
    if any(map(len, held_out.values())):
        model, trial = _learn_with_trial(learner, marked, held_out)
        outcome = f"a trial on held-out pictures, which set the threshold:\n{trial.summary()}"
    else:
        model, trial = learner.learn(marked), None
        outcome = "too few pictures have boxes to hold any out, so the threshold is untried"
    boxes = counted(sum(map(len, marked.values())), "box")
    return Trained(
        replace(model, training_set=training_set(pictures)),
        data,
        f"a detector, from {boxes} in {counted(len(marked), 'picture')}\n{outcome}",
        {"held_out": trial and trial.as_dict()},
    )


def _learn_with_trial(
    learner: "_Learner", marked: Marked, held_out: Marked
) -> tuple[Detector, BoxScores]:
    config = learner.config
    first = learner.learn({path: marked[path] for path in marked if path not in held_out})
    found = (
        (first.detect(pixels, Search.for_scoring(len(boxes)), config.pixel_bits), boxes)
        for pixels, boxes in marked_pictures(held_out, learner.bits, config, "held out")
    )
    trial = BoxScores.of(found, MIN_SCORE)
    odds = logit(trial.scores, 1e-9)
    shift = _threshold(odds, trial.right, trial.objects)
    model = learner.learn(held_out)
    scorer = replace(model.scorer, output_biases=model.scorer.output_biases - shift)
    return replace(model, scorer=scorer), replace(trial, scores=logistic(odds - shift))


def marked_pictures(
    marked: Marked, bits: int | None, config: Config, label: str
) -> Iterator[tuple[Image, Regions]]:
    """The first frame of each file, with its boxes."""

    def checked(frame: Frame) -> tuple[Image, Regions]:
        boxes = check_regions(marked[frame.path], frame_size(frame.pixels))
        return training_pixels(frame, config), boxes

    frames = track(Pictures(marked, bits).each(checked), label, len(marked))
    return (pair for frame, pair in frames if not frame.page)


def _threshold(odds: Values, right: Values, objects: int) -> float:
    """The log-odds of the best F1. A few objects are weak evidence, and move it only part way."""
    if not right.any():
        return 0.0
    best = best_threshold(odds, right, objects - right.sum())
    return best * objects / (objects + _PRIOR_OBJECTS)


class _Learner:
    """Keeps boxes as vectors, each with its overlap with the nearest object and the step to it."""

    def __init__(self, marked: Marked, bits: int | None, config: Config, seed: int) -> None:
        self.bits, self.config, self.seed = bits, config, seed
        objects = np.concatenate(list(marked.values()))
        self.window, self.shapes = _geometry(objects)
        self.copies, self.strays = (
            int(np.clip(_EXAMPLES // len(things), 2, 200)) for things in (objects, marked)
        )
        # Thousands of shifted copies of a few objects would teach the networks their backgrounds.
        self.decay = float(np.clip(_DECAY / len(objects), 0.1, 10))
        self.random = np.random.default_rng(seed)
        self.parts: list[tuple[Values, Values, Values]] = []

    def learn(self, marked: Marked) -> Detector:
        """A detector of these pictures, and of those that were learnt before."""
        window, shapes, random, strays = self.window, self.shapes, self.random, self.strays
        for pyramid, boxes in self._pyramids(marked, "examples"):
            spreads = _JITTER * random.uniform(0.1, 1.3, (len(boxes) * self.copies, 1))
            near = moved(boxes.repeat(self.copies, axis=0), random.normal(0, spreads))
            sides = random.choice(shapes, strays) * 2 ** random.uniform(0, 2, (strays, 1))
            anywhere = np.hstack([random.random((strays, 2)) * (pyramid.frame - sides), sides])
            self._add(pyramid, np.vstack([near, anywhere]), boxes)

        proposer = Proposer(_linear_filter(*self._joined()[:2]), shapes)
        proposals = []
        for pyramid, boxes in self._pyramids(marked, "hard negatives"):
            proposals.append(proposer.propose(pyramid, window, Search(), min(PROPOSALS, strays)))
            self._add(pyramid, proposals[-1], boxes)

        vectors, shared, steps = self._joined()
        proposer = Proposer(_linear_filter(vectors, shared), shapes)
        near = shared > _NEAR
        mover = Perceptron.fit(vectors[near], steps[near], seed=self.seed, decay=self.decay)
        pyramids = self._pyramids(marked, "moved boxes")
        for (pyramid, boxes), proposed in zip(pyramids, proposals, strict=True):
            self._add(pyramid, refined(pyramid, window, mover, proposed), boxes)

        vectors, shared, _ = self._joined()
        scorer = Perceptron.fit(vectors, shared > _HIT, seed=self.seed, decay=self.decay)
        return Detector(self.config, window, proposer, mover, scorer)

    def _pyramids(self, marked: Marked, label: str) -> Iterator[tuple[Pyramid, Regions]]:
        for pixels, boxes in marked_pictures(marked, self.bits, self.config, label):
            yield Pyramid(pixels, self.config), boxes

    def _add(self, pyramid: Pyramid, boxes: Boxes, objects: Regions) -> None:
        # The far box stands in where a picture has no object.
        targets = np.vstack([objects, [-9, -9, 1e-3, 1e-3]])
        shared = overlaps(boxes, targets)
        steps = steps_between(boxes, targets[shared.argmax(axis=1)]).astype(np.float32)
        self.parts.append((self.window.vectors(pyramid, boxes), shared.max(axis=1), steps))

    def _joined(self) -> tuple[Values, Values, Values]:
        vectors, shared, steps = map(np.concatenate, zip(*self.parts, strict=True))
        self.parts = [(vectors, shared, steps)]
        return vectors, shared, steps


def _geometry(objects: Regions) -> tuple[CellWindow, Values]:
    """A window of the objects' usual shape, and the smallest box to seek of each shape."""
    aspects = np.log(objects[:, 2] / objects[:, 3])
    wide = np.exp(aspects.mean() / 2)
    columns, rows = (
        int(np.clip(round(_OBJECT_CELLS**0.5 * side), 1, 12)) for side in (wide, 1 / wide)
    )
    low, high = np.quantile(aspects, [0.1, 0.9])
    # The mover makes up for a third either way.
    gaps = int((high - low) / 0.6)
    sought = np.linspace(low, high, gaps + 1) if gaps else [(low + high) / 2]
    smallest = np.sqrt(np.quantile(objects[:, 2] * objects[:, 3], 0.02))
    shapes = smallest * np.exp(np.outer(sought, [0.5, -0.5]))
    return CellWindow(columns, rows), np.maximum(shapes, SMALLEST_BOX)


def _linear_filter(vectors: Values, shared: Values) -> Values:
    """Fisher's direction from the background to the boxes that are on an object."""
    background, hits = vectors[shared < _NEAR], vectors[shared > _HIT]
    if len(background) < 2:
        raise InputError("the boxes fill their pictures; a detector needs background to learn from")
    centre = background.mean(axis=0)
    background -= centre
    scatter = (background.T @ background).astype(np.float64) / len(background)
    scatter += np.diag(_RIDGE * scatter.diagonal() + 1e-6)
    return np.linalg.solve(scatter, hits.mean(axis=0) - centre).astype(np.float32)
