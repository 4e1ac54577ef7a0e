"""The task of scoring every cell for defects.

It is learnt from masks, from a label for each picture, or from good pictures alone.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from codifference.golden.extract import frame_size
from codifference.golden.network.cells import cell_coordinates
from codifference.golden.network.model import NetworkModel
from codifference.support.arrays import Flags, Integers, Values
from codifference.support.errors import InputError
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.logistic import logistic
from codifference.support.progress import track
from codifference.support.sizes import Size
from codifference.support.text import counted
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.data.masks import cell_counts, cell_truth
from codifference.vision.data.names import DEFECT, GOOD
from codifference.vision.drawing import draw_heat
from codifference.vision.metrics import Answer, DefectScores, best_threshold, roc_area
from codifference.vision.network.descent import Objective
from codifference.vision.network.examples import Examples, Grid
from codifference.vision.network.flaws import flawed, transplanted
from codifference.vision.network.frames import TrainingFrames, cut_strip, held_out, held_part
from codifference.vision.network.recipe import NetworkRecipe
from codifference.vision.network.task import Learnt, Scored, Task, alarm
from codifference.vision.network.views import Camera, Variation

WINDOW = Size(3, 3)
HIDDEN = 16
_CELLS = 800_000
_DEFECTS = 4000
# Of defective pictures without masks: the cells of all their views, and the most views of each.
_BAG_CELLS, _MOST_BAGS = 400_000, 64
# Their share of the examples of defects, where the rest are drawn flaws.
_BAG_SHARE = 0.5
# Sides in cells: of views of any part, of those around a defect, and of those for a drawn one.
_VIEW, _AROUND, _DRAWN = 32, 10, 7
_ALIKE = Variation(
    gain=0.12, contrast=0.2, zoom=0.08, stretch=0.04, turn=0.06, mirrors=(True, True)
)
_STILL = Variation(gain=0.03, warped=0)
_TRIAL_VIEWS = 200
_FALSE_ALARMS = 0.03
# A cell with less than this share of what the worst cell has is too faint to teach.
_FAINT = 0.3


class Defects(Task):
    drawing, quality_name = "heat", "picture ROC area"

    def learn(self, frames: TrainingFrames, recipe: NetworkRecipe) -> Learnt:
        return _learn(frames, recipe)

    def answer(self, scored: Scored) -> Answer:
        return alarm(scored.model, [scored.grid], GOOD)

    def draw(self, scored: Scored) -> Image:
        return draw_heat(scored.image, scored.model.confidence(scored.grid), scored.model.cell)

    def score(self, model: NetworkModel, data: Dataset, pictures: Pictures) -> list[DefectScores]:
        samples = data.by_picture

        def compared(frame: Frame) -> _Compared:
            if samples[frame.path].located and not frame.alone:
                raise InputError(
                    "a mask belongs to one picture; save the frames as files of their own"
                )
            mask = samples[frame.path].defects(frame_size(frame.pixels))
            return _Compared.of(Scored.of(model, frame.pixels, frame.bits).grid, mask, model.cell)

        return [_scores([row for _, row in track(pictures.each(compared), "pictures")], model)]

    def evidence(
        self, model: NetworkModel, sample: Sample, frame: Size, scores: Integers
    ) -> tuple[Integers, int] | None:
        """The worst score, and whether the picture is defective."""
        if not sample.labelled or not scores.size:
            return None
        return scores.max(axis=(-2, -1)), _is_defective(sample.defects(frame))

    def quality(self, evidence: Integers, truth: Integers) -> float | None:
        return roc_area(evidence, truth)


class _Compared(NamedTuple):
    """A picture's scores beside the truth. Where a defect has no mask, its cells are left out."""

    worst: int
    defective: bool
    cell_scores: Integers
    cell_truth: Flags

    @classmethod
    def of(cls, scores: Integers, mask: Flags | None, cell: Size) -> Self:
        truth = np.zeros(0, bool) if mask is None else cell_truth(mask, cell).ravel()
        return cls(int(scores.max()), _is_defective(mask), scores.ravel()[: len(truth)], truth)


class _Trial(NamedTuple):
    """A held-out picture as it is, and in `views` with the grid of cells moved."""

    coordinates: Integers
    mask: Flags | None
    views: list[Grid]

    @classmethod
    def of(cls, camera: Camera, image: Image, mask: Flags | None, looks: int) -> Self:
        config = camera.config
        if mask is None:
            return cls(cell_coordinates(image, config), mask, [Grid.of_bag(camera.cells(image))])
        views = [_grid(camera, image, mask)]
        for slack in camera.random.integers(config.cell, size=(looks, 2)):
            view = camera.anywhere(image, frame_size(image) - slack)
            views.append(_grid(camera, view.of(image), view.of_mask(mask)))
        return cls(cell_coordinates(image, config), mask, views)


def _is_defective(mask: Flags | None) -> bool:
    return mask is None or bool(mask.any())


def _scores(pictures: Sequence[_Compared], model: NetworkModel) -> DefectScores:
    worst, defective, scores, truth = zip(*pictures, strict=True)
    cells = np.concatenate(scores), np.concatenate(truth)
    return DefectScores(worst, defective, *cells, model.threshold)


def _learn(frames: TrainingFrames, recipe: NetworkRecipe) -> Learnt:
    """Without any mask, flaws are drawn into the good pictures."""

    def mask_of(number: int) -> Flags | None:
        return frames.samples[number].defects(frames.sizes[number])

    config, numbers = frames.config, range(len(frames))
    kinds = [None if (mask := mask_of(number)) is None else bool(mask.any()) for number in numbers]
    good, masked, unmasked = ([n for n in numbers if kinds[n] is k] for k in (False, True, None))
    if not good and not masked:
        raise InputError(
            f"the folders of {frames.data.source} say that every picture is defective; add a "
            "folder of good ones, named good"
        )
    held_good = held_out(good)
    held = held_good | held_out(masked) | held_out(unmasked)
    random = np.random.default_rng(recipe.seed)
    camera, still = Camera(config, _ALIKE, random), Camera(config, _STILL, random)
    located = {*good, *masked} - held
    cells = recipe.budget(_CELLS) / len(located)
    defects = recipe.budget(_DEFECTS) / (len(located.intersection(masked)) or len(located))
    bag_cells = recipe.budget(_BAG_CELLS) / (len({*unmasked} - held) or 1)

    grids: list[Grid] = []
    trials: list[_Trial] = []
    looks = int(np.clip(recipe.budget(_TRIAL_VIEWS) / (len(held) or 1), 1, 16))
    for number, image in frames.read("views"):
        mask = mask_of(number)
        if number in held:
            trials.append(_Trial.of(still, image, mask, looks))
            continue
        if mask is None:
            grids += _bags(camera, image, bag_cells)
            continue
        if not held_good and not kinds[number]:
            image, strip = cut_strip(image, config.cell)
            mask = np.zeros(image.shape[:2], bool)
            if strip.size:
                trials.append(_Trial.of(still, strip, np.zeros(strip.shape[:2], bool), looks))
        for view in camera.scattered(image, _VIEW, cells):
            grids.append(_grid(camera, view.of(image), view.of_mask(mask), teach=False))
        if kinds[number] or not masked:
            views = (
                _marked(camera, image, mask, defects) if masked else _drawn(camera, image, defects)
            )
            grids += (_grid(camera, *view) for view in views)

    examples = Examples(grids, recipe.window_or(WINDOW))
    if not len(examples.marked):
        raise InputError("no defect lies in a whole cell; try a smaller cell")
    if not len(examples.background):
        raise InputError("the masks cover their pictures; a mask is non-zero only on the defect")
    share = len(unmasked) / (len(unmasked) + len(masked)) if masked else _BAG_SHARE
    objective = Objective(examples, _slopes if masked else _forgiving_slopes, bags=share)
    model = recipe.learn(objective, HIDDEN, config, task="defects", classes=(DEFECT,))
    source = f"{counted(len(frames), 'picture')}, {len(masked) + len(unmasked)} with defects"
    if len(good) == len(frames):
        source = f"{counted(len(frames), 'good picture')}, with flaws drawn in"
    if not trials:
        return Learnt(model, source)

    model = model.replace(threshold=_threshold(model, trials))
    compared = [_Compared.of(model.scores_from(t.coordinates), t.mask, model.cell) for t in trials]
    return Learnt(model, source, held_part(len(held), len(trials)), _scores(compared, model))


def _bags(camera: Camera, image: Image, cells: float) -> Iterator[Grid]:
    """Views of nearly all of a picture whose defect may be anywhere, with about so many `cells`."""
    frame, cell = np.array(frame_size(image)), camera.config.cell
    for _ in range(np.clip(camera.about(cells / np.prod(frame // cell)), 1, _MOST_BAGS)):
        view = camera.anywhere(image, frame - camera.random.integers(cell))
        yield Grid.of_bag(camera.cells(view.of(image)))


def _grid(camera: Camera, image: Image, mask: Flags, *, teach: bool = True) -> Grid:
    """Cells beside a defect are not background, since their windows see it."""
    counts = cell_counts(mask, camera.config.cell)
    clear = cv2.dilate((counts > 0).astype(np.uint8), np.ones((3, 3), np.uint8)) == 0
    marked = (counts > _FAINT * counts.max()) & teach
    return Grid(camera.cells(image), clear, marked, np.ones(marked.sum(), np.int8))


def _marked(
    camera: Camera, image: Image, mask: Flags, count: float
) -> Iterator[tuple[Image, Flags]]:
    """Views of a picture's defects. Half are moved onto a clean part of it, and made fainter."""
    cell, random = np.array(camera.config.cell), camera.random
    for point in random.choice(np.argwhere(mask)[:, ::-1], camera.about(count)):
        view = camera.near(image, point + random.uniform(-3, 3, 2) * cell, _AROUND * cell)
        pixels, marks = view.of(image), view.of_mask(mask)
        other = camera.anywhere(image, view.size)
        if random.random() < 0.5 and marks.mean() < 0.5 and not other.of_mask(mask).any():
            pixels = transplanted(pixels, marks, other.of(image), camera.config, random)
        yield pixels, marks


def _drawn(camera: Camera, image: Image, count: float) -> Iterator[tuple[Image, Flags]]:
    for _ in range(camera.about(count)):
        view = camera.anywhere(image, np.multiply(_DRAWN, camera.config.cell))
        yield flawed(view.of(image), camera.config, camera.random)


def _slopes(logits: Values, _: Integers) -> Values:
    return logistic(logits) - 1


def _forgiving_slopes(logits: Values, _: Integers) -> Values:
    """Some drawn flaws look just like the good surface. The loss gives up on those."""
    chances = logistic(logits)
    slopes: Values = (chances - 1) * np.sqrt(chances)
    return slopes


def _threshold(model: NetworkModel, trials: list[_Trial]) -> int:
    """A score that the clean cells of few pictures reach in any view, moved towards the defects."""
    good, bad = [], []
    for trial in trials:
        scored = [(model.scores_from(view.coordinates)[..., 0], view) for view in trial.views]
        clean = np.concatenate([scores[view.background] for scores, view in scored])
        good += [clean.max()] if clean.size else []
        bad += [scores[view.marked].max() for scores, view in scored[:1] if view.marked.any()]
    if not good:
        return 0
    rare = np.quantile(good, 1 - _FALSE_ALARMS) + 1
    cut = max(rare, 0)
    if bad:
        cut = best_threshold(good + bad, [False] * len(good) + [True] * len(bad))
    # Only half way: the next defect may be fainter than the few that were held out.
    return int(np.ceil(min(cut, (cut + rare) / 2)))
