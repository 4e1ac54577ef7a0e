"""Answers and boxes against the labels of a data set, whatever kind of model gave them."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from codifference.golden.extract import frame_size
from codifference.support.errors import InputError
from codifference.support.folders import folded
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.progress import track
from codifference.support.regions import Regions, check_regions
from codifference.vision.boxes import Detections
from codifference.vision.data.dataset import Dataset
from codifference.vision.metrics import BoxScores, ClassScores
from codifference.vision.search import MIN_SCORE, Search


def class_numbers(classes: Sequence[str]) -> Callable[[str | None], int]:
    """From a name in any letter case to its place. Another name comes after the last."""
    numbers = {folded(name): n for n, name in enumerate(classes)}
    numbers |= {name: n for n, name in enumerate(classes)}
    return lambda name: numbers.get(name or "", numbers.get(folded(name or ""), len(classes)))


def class_scores(
    classes: Sequence[str], data: Dataset, answers: Iterable[tuple[Path, int, str]]
) -> ClassScores:
    """A folder that is not named for one of the model's classes should be `unknown`."""
    number = class_numbers(classes)
    truth = {sample.picture: number(sample.label) for sample in data.samples}
    if min(truth.values()) == len(classes):
        raise InputError(f"no folder is named for one of the classes {', '.join(classes)}")
    pairs = {(file, page): (truth[file], number(name)) for file, page, name in answers}
    true, called = np.array([*pairs.values()], int).reshape(-1, 2).T
    return ClassScores(classes, true, called, sources=[*pairs])


def box_scores(
    detect: Callable[[Image, Search, int | None], Detections], data: Dataset, pictures: Pictures
) -> BoxScores:
    marked, samples = data.boxes, data.by_picture
    search = Search.for_scoring(max(map(len, marked.values())))

    def found_and_marked(frame: Frame) -> tuple[Detections, Regions, Sequence[str]]:
        truth = check_regions(marked[frame.path], frame_size(frame.pixels))
        return detect(frame.pixels, search, frame.bits), truth, samples[frame.path].box_classes

    each = track(pictures.each(found_and_marked), "pictures")
    rows = {(frame.path, 0): row for frame, row in each if not frame.page}
    return BoxScores.of(rows.values(), MIN_SCORE, [*rows])
