"""Boxes around objects: float arrays (m, 4) of x, y, width and height."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codifference.support.arrays import Floats, Indices
from codifference.support.errors import InputError
from codifference.support.folders import files_under
from codifference.support.frames import Pictures
from codifference.support.region_files import has_region, region_of, region_rows
from codifference.support.regions import Regions
from codifference.support.sizes import Size

Boxes = NDArray[Any]

BOX_FILE = "boxes.csv"


class Detections(NamedTuple):
    """Whole-pixel boxes inside the picture, best first, with scores from 0 to 1."""

    boxes: Regions
    scores: Floats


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
    """The boxes of each picture, from CSV files, or from every boxes.csv under a folder.

    The columns are image, x, y, width and height; `image` is relative to the file. A row with an
    image alone marks a picture that has no object.
    """
    found: dict[Path, list[list[int]]] = {}
    for path in map(Path, paths):
        files = _box_files(path) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no {BOX_FILE} (columns image, x, y, width, height)")
        for file in files:
            for row in region_rows(file, images=True):
                picture = file.parent / row.text("image").replace("\\", "/")
                if not picture.is_file():
                    raise row.error(f"there is no picture {picture}")
                later = row.cells.get("frame") and row.integer("frame")
                if later and not Pictures([picture]).first.alone:
                    raise row.error("boxes go in single pictures; save the frame as a file")
                boxes = found.setdefault(picture, [])
                if has_region(row):
                    boxes.append(region_of(row))
    if not any(found.values()):
        raise InputError(f"{', '.join(map(str, paths))} marks no box")
    return {path: np.array(boxes, np.int64).reshape(-1, 4) for path, boxes in found.items()}


def has_boxes(path: Path) -> bool:
    """Whether `path` is meant for `read_boxes`."""
    return any(_box_files(path)) if path.is_dir() else path.suffix.lower() in (".csv", ".tsv")


def _box_files(folder: Path) -> list[Path]:
    return [file for file in files_under(folder, {".csv"}) if file.name.lower() == BOX_FILE]
