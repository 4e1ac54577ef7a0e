"""Training a classifier on a folder for each class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from codifference.golden.descriptors import Descriptors, concatenate
from codifference.golden.features import CHANNELS, POSITIONS, PRESETS
from codifference.support.errors import InputError
from codifference.support.frames import Pictures
from codifference.support.progress import track
from codifference.support.sizes import Size
from codifference.support.text import counted
from codifference.vision.classifier import RULES, Classifier, coherence, describe_samples
from codifference.vision.classifier_rules import Discriminant, Neighbours
from codifference.vision.coordinates import coordinates
from codifference.vision.data.dataset import Dataset
from codifference.vision.data.reader import read_dataset
from codifference.vision.distances import check_metric
from codifference.vision.model import Trained
from codifference.vision.pictures import (
    Fields,
    config_for,
    has_colour,
    training_pictures,
    training_pixels,
    training_set,
)

MAX_SQUARES = 10_000
_SQUARES_A_CLASS = 2000
# Pictures that each class needs before a held-out third of them can choose between two ways.
_ENOUGH_TO_COMPARE = 10
_FOLDS = 3
# The share of held-out pictures that may be called unknown.
_REFUSED = 0.03

Classes = Mapping[str, Sequence[Path]]
Described = dict[str, list[Descriptors]]


@dataclass(frozen=True)
class Recipe:
    """How to train. `squares` is the number for each picture, or 0 to describe pictures whole.

    Left as None, it gives squares, unless whole pictures do better on a held-out third.
    """

    method: str = "discriminant"
    squares: int | None = None
    neighbours: int = 5
    metric: str = "eigenvalue"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in RULES:
            raise InputError(f"method must be one of {', '.join(RULES)}, not {self.method!r}")
        check_metric(self.metric)
        if not 0 <= (self.squares or 0) <= MAX_SQUARES:
            raise InputError(f"squares must be from 0 to {MAX_SQUARES}, not {self.squares}")


def find_classes(paths: Sequence[Path | str]) -> dict[str, list[Path]]:
    """The pictures of each class, given one folder of class folders, or the classes themselves."""
    return read_dataset(paths, task="classes").labelled().several_classes()


def train_classifier(
    classes: Classes | Dataset, recipe: Recipe | None = None, **fields: Any
) -> Trained[Classifier]:
    """Learn the classes from every frame of their files.

    `config=`, or single fields of `Config`, override what is chosen from the pictures.
    """
    recipe = recipe or Recipe()
    data = classes if isinstance(classes, Dataset) else Dataset.of_classes(classes)
    classes = data.several_classes()
    pictures = training_pictures(chain(*classes.values()), fields)
    described, roughest = _describe(classes, pictures, recipe, fields)
    trials = {whole: _trial(parts, recipe, whole) for whole, parts in described.items()}
    whole = max(trials, key=lambda way: sum(trials[way]))
    model = replace(
        _fit(described[whole], recipe, whole),
        limit=_limit(described[whole], whole),
        least_coherence=roughest / 2,
        training_set=training_set(pictures),
    )
    count, trial = sum(map(len, described[whole].values())), trials[whole]
    report = (
        f"a classifier from {counted(count, 'picture')}, described "
        f"{'whole' if whole else 'by random squares'} with {','.join(model.config.features)}"
    )
    if trial:
        report += f"\na trial on held-out pictures got {sum(trial)} of {len(trial)} right"
    counts = {"pictures": count, "held_out": len(trial), "right": sum(trial)}
    return Trained(model, data, report, {"classes": model.classes, "whole": whole, **counts})


def fit_discriminant(
    data: Dataset, options: Mapping[str, Any], fields: Fields
) -> Trained[Classifier]:
    return train_classifier(data, Recipe("discriminant", **options), **fields)


def fit_neighbours(
    data: Dataset, options: Mapping[str, Any], fields: Fields
) -> Trained[Classifier]:
    return train_classifier(data, Recipe("knn", **options), **fields)


def _describe(
    classes: Classes, pictures: Pictures, recipe: Recipe, fields: Fields
) -> tuple[dict[bool, Described], float]:
    """Each picture's descriptors, for each way to try; and the least coherence."""
    features = PRESETS["texture" if recipe.method == "knn" else "rich"]
    counts, colour = {}, False
    for name, paths in classes.items():
        # A few files may hold many frames.
        frames = iter(Pictures(paths, pictures.bits))
        colour |= has_colour(next(frames).pixels)
        few = len(paths) < _ENOUGH_TO_COMPARE
        counts[name] = 1 + sum(1 for _ in frames) if few else len(paths)
    if colour:
        features = (*CHANNELS, *features[1:])
    if recipe.squares is not None:
        ways = [recipe.squares == 0]
    else:
        ways = [False, True] if min(counts.values()) >= _ENOUGH_TO_COMPARE else [False]
    depth = pictures.first.depth
    configs = {way: config_for(depth, (*POSITIONS * way, *features), fields) for way in ways}
    described: dict[bool, Described] = {way: {name: [] for name in classes} for way in ways}
    names = {Path(path): name for name, paths in classes.items() for path in paths}
    random, roughest = np.random.default_rng(recipe.seed), 1.0
    for frame in track(pictures, "pictures"):
        name, seed = names[frame.path], int(random.integers(1 << 32))
        plenty = _SQUARES_A_CLASS // max(counts[name], frame.page)
        squares = recipe.squares or int(np.clip(plenty, 10, 200))
        for whole, config in configs.items():
            pixels = training_pixels(frame, config)
            samples = describe_samples(pixels, config, 0 if whole else squares, seed=seed)
            described[whole][name].append(samples)
        roughest = min(roughest, coherence(pixels))
    return described, roughest


def _split(described: Described, fold: int) -> tuple[Described, Described]:
    """The pictures that train, and every third, which is held out."""
    kept = {
        name: [part for index, part in enumerate(parts) if index % _FOLDS != fold]
        for name, parts in described.items()
    }
    return kept, {name: parts[fold::_FOLDS] for name, parts in described.items()}


def _trial(described: Described, recipe: Recipe, whole: bool) -> list[bool]:
    """Train without every third picture, and say of each of those whether it comes out right."""
    kept, held = _split(described, 1)
    if not all(held.values()) or sum(map(len, chain(*kept.values()))) < recipe.neighbours:
        return []
    model = _fit(kept, recipe, whole)
    names, parts = zip(*((n, part) for n, parts in held.items() for part in parts), strict=True)
    ends = np.cumsum([len(part) for part in parts])
    votes = np.split(model.probabilities(concatenate(parts)), ends[:-1])
    return [model.answer(vote).name == name for vote, name in zip(votes, names, strict=True)]


def _limit(described: Described, whole: bool) -> float:
    """The strangeness that few pictures pass when they are held out, or the usual if that is more.

    The usual limit is wider for few classes, whose pooled spread misses more ways to vary, and for
    classes of which little was seen. Its constants were chosen on Brodatz textures.
    """
    fewest = min(map(len, described.values()))
    if whole and fewest == 1:
        return np.inf
    if whole:
        limit = 2 / fewest - 0.3
    else:
        pixels = np.median([sum(map(_extent, parts)) for parts in described.values()])
        for_classes = max(0.25 * (1 - np.log(len(described))), -0.4)
        limit = for_classes + max(0.4 * np.log(80_000 / pixels), -0.2)
    if fewest >= _FOLDS:
        found: list[float] = []
        for kept, held in (_split(described, fold) for fold in range(_FOLDS)):
            found += map(_fit(kept, Recipe(), whole).strangeness, chain(*held.values()))
        # A trial on few pictures loses much of what there is to learn, and so refuses more.
        limit = max(limit, np.quantile(found, 1 - _REFUSED - 0.2 / fewest))
    return float(limit)


def _extent(regions: Descriptors) -> int:
    """About the pixels of the picture that the regions came from."""
    boxes = regions.arrays()["regions"]
    return int((boxes[:, :2] + boxes[:, 2:]).max(axis=0).prod())


def _fit(described: Described, recipe: Recipe, whole: bool) -> Classifier:
    groups = [concatenate(parts) for parts in described.values()]
    labels = np.arange(len(groups)).repeat([len(group) for group in groups])
    shapes = Discriminant.fit(np.concatenate([coordinates(group) for group in groups]), labels)
    rule: Discriminant | Neighbours = shapes
    if recipe.method == "knn":
        matrices = np.concatenate([group.matrices for group in groups])
        rule = Neighbours(matrices, labels, recipe.neighbours, recipe.metric)
    sides = (np.median(group.arrays()["regions"][:, 2:], axis=0) for group in groups)
    sizes = tuple(Size(int(width), int(height)) for width, height in sides)
    return Classifier(groups[0].config, tuple(described), whole, rule, sizes, shapes)
