"""Training a network that scores every cell for defects, from masks or from good pictures alone."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from codifference.golden.extract import frame_size
from codifference.golden.network.model import NetworkModel, cell_coordinates
from codifference.support.arrays import Flags, Integers, Values
from codifference.support.errors import InputError
from codifference.support.images import Image
from codifference.support.logistic import logistic
from codifference.support.sizes import Size
from codifference.vision.metrics import DefectScores, best_threshold
from codifference.vision.network.album import Album, cut_strip, held_out
from codifference.vision.network.descent import Lesson
from codifference.vision.network.examples import Examples, Grid
from codifference.vision.network.flaws import flawed, transplanted
from codifference.vision.network.masks import cell_counts, cell_truth, read_mask
from codifference.vision.network.recipe import NetworkRecipe, TrainedNetwork, counted, held_part
from codifference.vision.network.views import Camera, Variation

WINDOW = Size(3, 3)
HIDDEN = 16
_CELLS = 800_000
_DEFECTS = 4000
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


class _Trial(NamedTuple):
    """A held-out picture as it is, and in `views` with the grid of cells moved."""

    coordinates: Integers
    truth: Flags
    defective: bool
    views: list[Grid]

    @classmethod
    def of(cls, camera: Camera, image: Image, mask: Flags, looks: int) -> Self:
        config, views = camera.config, [_grid(camera, image, mask)]
        for slack in camera.random.integers(config.cell, size=(looks, 2)):
            view = camera.anywhere(image, frame_size(image) - slack)
            views.append(_grid(camera, view.of(image), view.of_mask(mask)))
        truth = cell_truth(mask, config.cell)
        return cls(cell_coordinates(image, config), truth, bool(mask.any()), views)


def train_defects(
    masks: Mapping[Path, Path | None], recipe: NetworkRecipe | None = None, **fields: Any
) -> TrainedNetwork:
    """Learn the defects that masks mark. Without any, flaws are drawn into the good pictures.

    `fields` of `Config` override the defaults.
    """
    recipe = recipe or NetworkRecipe()
    album = Album(masks, fields)
    album.require_single({path for path, mask in masks.items() if mask})

    def mask_of(number: int) -> Flags:
        return read_mask(masks[album.paths[number]], album.sizes[number])

    config, bad = album.config, {n for n in range(len(album)) if mask_of(n).any()}
    held_good = held_out([number for number in range(len(album)) if number not in bad])
    held = held_good | held_out(sorted(bad))
    random = np.random.default_rng(recipe.seed)
    camera, still = Camera(config, _ALIKE, random), Camera(config, _STILL, random)
    cells = recipe.budget(_CELLS) / (len(album) - len(held))
    defects = recipe.budget(_DEFECTS) / (len(bad - held) or len(album) - len(held))

    grids: list[Grid] = []
    trials: list[_Trial] = []
    looks = int(np.clip(recipe.budget(_TRIAL_VIEWS) / (len(held) or 1), 1, 16))
    for number, image in album.read("views"):
        mask = mask_of(number)
        if number in held:
            trials.append(_Trial.of(still, image, mask, looks))
            continue
        if not held_good and number not in bad:
            image, strip = cut_strip(image, config.cell)
            mask = read_mask(None, frame_size(image))
            if strip.size:
                trials.append(_Trial.of(still, strip, read_mask(None, frame_size(strip)), looks))
        for view in camera.scattered(image, _VIEW, cells):
            grids.append(_grid(camera, view.of(image), view.of_mask(mask), teach=False))
        if number in bad or not bad:
            views = _marked(camera, image, mask, defects) if bad else _drawn(camera, image, defects)
            grids += (_grid(camera, *view) for view in views)

    examples = Examples(grids, recipe.window_or(WINDOW))
    if not len(examples.marked):
        raise InputError("no defect lies in a whole cell; try a smaller cell")
    if not len(examples.background):
        raise InputError("the masks cover their pictures; a mask is non-zero only on the defect")
    lesson = Lesson(examples, _slopes if bad else _forgiving_slopes)
    model = recipe.learn(lesson, HIDDEN, config, task="defects", classes=("defect",))
    source = f"{counted(len(album), 'picture')}, {len(bad)} with defects"
    if not bad:
        source = f"{counted(len(album), 'good picture')}, with flaws drawn in"
    if not trials:
        return TrainedNetwork(model, source, "", None)

    model = model.replace(threshold=_threshold(model, trials))
    scores = [model.scores_from(trial.coordinates).ravel() for trial in trials]
    found = DefectScores(
        [part.max() for part in scores],
        [trial.defective for trial in trials],
        np.concatenate(scores),
        np.concatenate([trial.truth for trial in trials], axis=None),
        model.threshold,
    )
    return TrainedNetwork(model, source, held_part(len(held), len(trials)), found)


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
