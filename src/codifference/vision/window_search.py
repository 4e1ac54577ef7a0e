"""Sliding a window over a picture at several scales."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import cv2
import numpy as np

from codifference.golden.descriptors import Descriptors
from codifference.golden.model import model_image
from codifference.support.arrays import Floats
from codifference.support.errors import InputError
from codifference.support.regions import MAX_PIXELS
from codifference.support.sizes import Size
from codifference.support.threads import for_each
from codifference.vision.boxes import suppress
from codifference.vision.pyramid import Pyramid
from codifference.vision.scan import Scan
from codifference.vision.search import Candidates

Item = TypeVar("Item")

DEFAULT_SCALES = (0.5, 2.0)
WINDOWS_AT_ONCE = 1 << 12
_STEPS_A_SIDE = 6


def box_sizes(shapes: Floats, frame: Size, scales: tuple[float, float], per_octave: int) -> Floats:
    """(m, 2): each width and height in `shapes`, at the steps of `scales` that fit the frame."""
    sizes = []
    for shape in shapes:
        least, greatest = scales[0], min(scales[1], *(frame / shape))
        if least <= greatest:
            steps = int(np.ceil(per_octave * np.log2(greatest / least))) + 1
            sizes += [shape * scale for scale in np.geomspace(least, greatest, steps)]
    return np.reshape(sizes, (-1, 2))


def fitting_sizes(size: Size, frame: Size, scales: tuple[float, float]) -> Floats:
    sizes = box_sizes(np.array([size], float), frame, scales, 4)
    if not len(sizes):
        raise InputError(
            f"the {size} object does not fit in the {frame} picture at scale {scales[0]}"
        )
    return sizes


def described_strips(plan: Scan) -> Iterator[tuple[range, Descriptors]]:
    """A scan's windows with their sums too, in strips that stay in the processor's cache."""
    for rows in plan.strips(WINDOWS_AT_ONCE * len(plan.config.words) ** 2):
        yield rows, model_image(plan.pixels, plan.regions(rows), plan.config)


def level_size(frame: Size, sides: Floats, window: Size) -> Size:
    """The size to give a picture so that a box of these `sides` becomes `window`."""
    if np.prod(np.multiply(window, frame) / sides) > MAX_PIXELS:
        raise InputError(f"the {frame} picture is too large for so small a scale; raise the least")
    return Size(
        *np.maximum(np.round(np.multiply(window, frame) / sides), window).astype(int).tolist()
    )


def peaks(scores: np.ndarray, window: Size, stride: Size, zoom: Floats, limit: int) -> Candidates:
    """The windows at the highest local maxima of a map, with their boxes multiplied by `zoom`."""
    rows, columns = np.nonzero(scores == cv2.dilate(scores, np.ones((3, 3), np.uint8)))
    best = np.argsort(-scores[rows, columns], kind="stable")[:limit]
    rows, columns = rows[best], columns[best]
    boxes = np.stack(np.broadcast_arrays(columns * stride.width, rows * stride.height, *window), 1)
    return boxes * np.tile(zoom, 2), scores[rows, columns]


def best_candidates(
    find: Callable[[Item], Candidates], items: Sequence[Item], count: int
) -> Candidates:
    """The best that `find` gives for any item, less those that nearly repeat a better one."""
    found = [(np.zeros((0, 4)), np.zeros(0)), *for_each(find, items)]
    boxes, scores = map(np.concatenate, zip(*found, strict=True))
    kept = suppress(boxes, scores, 0.5, count)
    return boxes[kept], scores[kept]


def search_windows(
    pyramid: Pyramid,
    sizes: Floats,
    window: Size,
    score: Callable[[Descriptors], Floats],
    count: int,
) -> Candidates:
    """The boxes of these `sizes` that `score` likes best, once they are resampled to `window`."""
    stride = Size(*(max(1, side // _STEPS_A_SIDE) for side in window))

    def at_size(sides: Floats) -> Candidates:
        size = level_size(pyramid.frame, sides, window)
        bands = described_strips(Scan(pyramid.resized(size), window, stride, pyramid.config))
        scores = np.vstack([score(band).reshape(len(rows), -1) for rows, band in bands])
        return peaks(scores, window, stride, np.divide(pyramid.frame, size), count)

    return best_candidates(at_size, list(sizes), count)
