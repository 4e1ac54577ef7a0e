"""The task of giving every cell one of several classes."""

from collections.abc import Iterator

import numpy as np

from codifference.golden.config import Config
from codifference.golden.network.cells import cell_coordinates
from codifference.golden.network.layers import LayerShape, check_shapes
from codifference.golden.network.model import NetworkModel
from codifference.support.arrays import Integers, Values
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.progress import track
from codifference.support.sizes import Size
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.drawing import draw_labels
from codifference.vision.metrics import UNKNOWN, Answer, ClassScores
from codifference.vision.network.descent import Objective, shares
from codifference.vision.network.examples import Examples, Grid
from codifference.vision.network.flaws import foreign
from codifference.vision.network.frames import TrainingFrames, cut_strip, held_out, held_part
from codifference.vision.network.recipe import NetworkRecipe
from codifference.vision.network.task import Learnt, Scored, Task
from codifference.vision.network.views import Camera, Variation
from codifference.vision.scoring import class_numbers, class_scores

WINDOW = Size(3, 3)
HIDDEN = 48
_CELLS = 320_000
_VIEW = 12  # cells a side
_ALIKE = Variation(gain=0.06, contrast=0.06, zoom=0.08, stretch=0.04, turn=0.06)
# Pictures changed this much, and made-up ones, teach what belongs to no class.
_UNLIKE = Variation(gain=0.4, contrast=0.6, zoom=0.8, stretch=0.4, turn=1, warped=1)
_STRANGERS = 600
_BACKGROUND = 0.06
# The threshold loses at most this share of held-out cells, and asks for at most these log odds.
_LOST, _SURE = 0.03, 2


class Classes(Task):
    drawing, quality_name = "labels", "cells right"

    def learn(self, frames: TrainingFrames, recipe: NetworkRecipe) -> Learnt:
        return _learn_with_trial(frames, recipe)

    def answer(self, scored: Scored) -> Answer:
        """The class of most cells, and their share."""
        classes, labels = scored.model.classes, scored.labels
        *shares, unknown = np.bincount(labels.flat, minlength=len(classes) + 1)
        if unknown > sum(shares):
            return Answer(UNKNOWN, 0.0)
        return Answer(classes[np.argmax(shares)], float(max(shares) / labels.size))

    def draw(self, scored: Scored) -> Image:
        model = scored.model
        return draw_labels(scored.image, scored.labels, (*model.classes, UNKNOWN), model.cell)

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

        answers = ((frame.path, name) for frame, name in track(pictures.each(answer), "pictures"))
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


def _learn_with_trial(frames: TrainingFrames, recipe: NetworkRecipe) -> Learnt:
    """A trial network, trained without the held-out part, gives the scores and the threshold."""
    classes = list(frames.data.several_classes())
    check_shapes([LayerShape(HIDDEN), LayerShape(len(classes), WINDOW)])
    config, labels = frames.config, np.array([classes.index(s.label or "") for s in frames.samples])
    held = [held_out(np.flatnonzero(labels == k).tolist()) for k in range(len(classes))]
    trials: list[tuple[int, Integers]] = []

    def training_part() -> Iterator[tuple[int, Image]]:
        for number, image in frames.read("trial views"):
            label = labels[number]
            if held[label]:
                kept, tried = (image[:0], image) if number in held[label] else (image, image[:0])
            else:
                kept, tried = cut_strip(image, config.cell)
            if tried.size:
                trials.append((label, cell_coordinates(tried, config)))
            if kept.size:
                yield label, kept

    names, counts = tuple(classes), np.bincount(labels, minlength=len(classes))
    trial = _learn(training_part(), counts - [*map(len, held)], names, config, recipe)
    source = f"{len(classes)} classes in {len(frames)} pictures"
    if not trials:
        return Learnt(trial, source)
    grids = [trial.scores_from(grid).reshape(-1, len(names)) for _, grid in trials]
    scores, truth = np.vstack(grids), np.repeat([k for k, _ in trials], [*map(len, grids)])
    odds = trial.deciding(scores) / trial.logit_unit
    # A class that is hard to tell must still have most of its cells pass.
    floors = [np.quantile(odds[truth == label], 0.25) for label in np.unique(truth)]
    least = min(np.quantile(odds, _LOST), _SURE, *floors)

    everything = ((labels[number], image) for number, image in frames.read("views"))
    model = _learn(everything, counts, names, config, recipe)
    return Learnt(
        model.replace(threshold=int(np.floor(least * model.logit_unit))),
        source,
        held_part(sum(map(len, held)), len(trials)) + ", from a trial network",
        ClassScores(names, truth, scores.argmax(axis=1), "cells"),
    )


def _learn(
    pictures: Iterator[tuple[int, Image]],
    counts: Integers,
    names: tuple[str, ...],
    config: Config,
    recipe: NetworkRecipe,
) -> NetworkModel:
    """Each class gives equally many cells, shared among its `counts` pictures."""
    random = np.random.default_rng(recipe.seed)
    camera, distorter = Camera(config, _ALIKE, random), Camera(config, _UNLIKE, random)
    cells = recipe.budget(_CELLS) * max(1, len(names) / 16) ** 0.5
    strangers, side = int(recipe.budget(_STRANGERS)), _VIEW // 2
    made_up = (cell_coordinates(foreign(config, random), config) for _ in range(strangers))
    grids = [Grid.of_class(coordinates, None) for coordinates in made_up]
    for label, image in pictures:
        share = 1 / len(names) / counts[label]
        for view in camera.scattered(image, _VIEW, share * cells):
            grids.append(Grid.of_class(camera.cells(view.of(image)), label))
        for view in distorter.scattered(image, side, share * strangers * side**2):
            grids.append(Grid.of_class(distorter.cells(view.of(image)), None))
    examples = Examples(grids, recipe.window_or(WINDOW))
    objective = Objective(examples, _slopes, len(names), background=_BACKGROUND, hard=0)
    return recipe.learn(objective, HIDDEN, config, task="classes", classes=names)


def _slopes(logits: Values, labels: Integers) -> Values:
    slopes = shares(logits)
    slopes[np.arange(len(labels)), labels] -= 1
    return slopes
