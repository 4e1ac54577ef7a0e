"""Training a network that gives every cell one of several classes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from codifference.golden.config import Config
from codifference.golden.network.layers import check_shape
from codifference.golden.network.model import NetworkModel, cell_coordinates
from codifference.support.arrays import Integers, Values
from codifference.support.errors import InputError
from codifference.support.images import Image
from codifference.support.sizes import Size
from codifference.vision.metrics import ClassScores
from codifference.vision.network.album import Album, cut_strip, held_out
from codifference.vision.network.descent import Lesson, shares
from codifference.vision.network.examples import Examples, Grid
from codifference.vision.network.flaws import foreign
from codifference.vision.network.recipe import NetworkRecipe, TrainedNetwork, held_part
from codifference.vision.network.views import Camera, Variation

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


def train_classes(
    classes: Mapping[str, Sequence[Path]], recipe: NetworkRecipe | None = None, **fields: Any
) -> TrainedNetwork:
    """Learn the pictures of each class. `fields` of `Config` override the defaults.

    A trial network, trained without the held-out part, gives the scores and the threshold.
    """
    recipe = recipe or NetworkRecipe()
    if len(classes) < 2 or not all(classes.values()):
        raise InputError("training needs at least two classes, each with a picture")
    check_shape(HIDDEN, WINDOW, len(classes))
    owners = {Path(path): label for label, paths in enumerate(classes.values()) for path in paths}
    album = Album(owners, fields)
    config, labels = album.config, np.array([owners[path] for path in album.paths])
    held = [held_out(np.flatnonzero(labels == k).tolist()) for k in range(len(classes))]
    trials: list[tuple[int, Integers]] = []

    def training_part() -> Iterator[tuple[int, Image]]:
        for number, image in album.read("trial views"):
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
    source = f"{len(classes)} classes in {len(album)} pictures"
    if not trials:
        return TrainedNetwork(trial, source, "", None)
    grids = [trial.scores_from(grid).reshape(-1, len(names)) for _, grid in trials]
    scores, truth = np.vstack(grids), np.repeat([k for k, _ in trials], [*map(len, grids)])
    odds = trial.deciding(scores) / trial.logit_unit
    # A class that is hard to tell must still have most of its cells pass.
    floors = [np.quantile(odds[truth == label], 0.25) for label in np.unique(truth)]
    least = min(np.quantile(odds, _LOST), _SURE, *floors)

    everything = ((labels[number], image) for number, image in album.read("views"))
    model = _learn(everything, counts, names, config, recipe)
    return TrainedNetwork(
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
    lesson = Lesson(examples, _slopes, len(names), background=_BACKGROUND, hard=0)
    return recipe.learn(lesson, HIDDEN, config, task="classes", classes=names)


def _slopes(logits: Values, labels: Integers) -> Values:
    slopes = shares(logits)
    slopes[np.arange(len(labels)), labels] -= 1
    return slopes
