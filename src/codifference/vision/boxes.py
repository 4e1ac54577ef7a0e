"""Boxes around objects: float arrays (m, 4) of x, y, width and height."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codifference.support.arrays import Floats, Indices
from codifference.support.progress import logger
from codifference.support.regions import Regions
from codifference.support.sizes import Size

Boxes = NDArray[Any]


class _Found(NamedTuple):
    boxes: Regions
    scores: Floats


class Detections(_Found):
    """Whole-pixel boxes inside the picture, best first, with scores from 0 to 1."""

    cut = False  # whether the search's limit kept out more boxes that scored enough
    classes: tuple[str, ...] = ()  # each box's, if the model knows several


def overlaps(first: Boxes, second: Boxes) -> Floats:
    """(len(first), len(second)): intersection over union."""
    a, b = first[:, None], second[None]
    far = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    sides = np.maximum(far - np.maximum(a[..., :2], b[..., :2]), 0)
    shared = sides[..., 0] * sides[..., 1]
    ratios: Floats = shared / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared)
    return ratios


def suppress(boxes: Boxes, scores: Floats, overlap: float, limit: int) -> Indices:
    """Non-maximum suppression: up to `limit` of the best, each clear of all better ones."""
    waiting = np.argsort(-scores, kind="stable")
    kept: list[int] = []
    while len(waiting) and len(kept) < limit:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        waiting = waiting[overlaps(boxes[best, None], boxes[waiting])[0] <= overlap]
    return np.array(kept, np.intp)


def moved(boxes: Boxes, steps: Floats) -> Boxes:
    """Boxes with centres shifted by so many of their sides, and sides scaled by so many logs."""
    sides = boxes[..., 2:] * np.exp(steps[..., 2:])
    centres = boxes[..., :2] + boxes[..., 2:] * (0.5 + steps[..., :2])
    return np.concatenate([centres - sides / 2, sides], axis=-1)


def steps_between(boxes: Boxes, targets: Boxes) -> Floats:
    """The steps for which `moved` gives `targets`."""
    shifts = targets[:, :2] - boxes[:, :2] + (targets[:, 2:] - boxes[:, 2:]) / 2
    return np.hstack([shifts / boxes[:, 2:], np.log(targets[:, 2:] / boxes[:, 2:])])


def whole_pixels(boxes: Boxes, frame: Size) -> Regions:
    """Boxes rounded, and cut to the frame."""
    near = boxes[:, :2].round().clip(0, np.subtract(frame, 1))
    far = (boxes[:, :2] + boxes[:, 2:]).round().clip(near + 1, frame)
    return np.hstack([near, far - near]).astype(np.int64)


def read_boxes(paths: Sequence[Path | str]) -> dict[Path, Regions]:
    """The boxes of each picture, from files of CSV, VOC, COCO, YOLO, CVAT or labelme, or folders.

    A CSV file has the columns image, x, y, width and height; `image` is relative to the file. A row
    with an image alone marks a picture that has no object.
    """
    from codifference.vision.data.reader import read_dataset

    data = read_dataset(paths, task="boxes", split=None).labelled()
    if len(data.box_classes) > 1:
        logger.warning("read_boxes drops the classes of boxes: %s", ", ".join(data.box_classes))
    return data.boxes
