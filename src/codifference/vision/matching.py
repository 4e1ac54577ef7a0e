"""Finding one example picture over scales."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from codifference.golden.config import Config
from codifference.golden.describe import describe
from codifference.golden.extract import frame_size, picture_defaults
from codifference.golden.features import CHANNELS
from codifference.golden.inputs import integer_array
from codifference.support.arrays import Floats
from codifference.support.depth import used_bits
from codifference.support.errors import InputError
from codifference.support.images import Image
from codifference.support.regions import Regions
from codifference.support.sizes import Size
from codifference.vision.boxes import Boxes, Detections, moved, suppress
from codifference.vision.distances import distance
from codifference.vision.pictures import config_for, has_colour, prepared
from codifference.vision.pyramid import Pyramid
from codifference.vision.scan import Scan
from codifference.vision.search import Candidates, Search
from codifference.vision.window_search import (
    DEFAULT_SCALES,
    best_candidates,
    fitting_sizes,
    peaks,
    search_windows,
)

SMALLEST_TEMPLATE = 8
# Dim light, noise and blur lower the score of every copy, so the threshold follows the best box.
_SHARE_OF_BEST, _THRESHOLDS = 0.7, (0.4, 0.5)
_WINDOW_PIXELS = 24 * 24
_CANDIDATES = 300
_POLISHED = 12
# Far above the usual floor, which keeps the noise of smooth parts from counting.
_FLOORS = {"codifference": 0.1, "covariance": 0.01}
_SAMPLES = 2
# Steps of the centre across and down, and of the log of the size, to the 27 nearest boxes.
_NEIGHBOURHOOD = np.array([(x, y, z, z) for x, y, z in product((0, -1, 1), repeat=3)])


def find_template(
    image: Image, template: Image, search: Search | None = None, **fields: Any
) -> Detections:
    """The boxes most like `template`, each scored exp(−D) by the mean distance D of its parts.

    Colour counts if both pictures have it. `config=`, or single fields of `Config`, override the
    defaults.
    """
    colour = has_colour(template) and has_colour(image)
    features = ("x", "y", *(CHANNELS if colour else "i"), "ix", "iy")
    pictures = [integer_array(picture, "a picture") for picture in (image, template)]
    # The depth only weighs grey levels against x and y, so the values themselves can give it.
    deep = all(picture.dtype == np.uint16 and picture.size for picture in pictures)
    bits = max(map(used_bits, pictures)) if deep else picture_defaults(template)["pixel_bits"]
    config = config_for(bits, features, fields)
    pixels, example = (prepared(picture, config) for picture in pictures)
    return _Template(check_template(example), config).detect(pixels, search or Search())


def check_template(template: Image) -> Image:
    if min(size := frame_size(template)) < SMALLEST_TEMPLATE:
        raise InputError(f"a template must be at least 8x8, not {size}")
    if (template == template[0, 0]).all():
        raise InputError("the template is of one flat colour, so it has no place or size")
    return template


@dataclass(frozen=True, eq=False)
class _Template:
    """The whole box's descriptor gives candidates; those of its parts rank and steer them."""

    image: Image
    config: Config

    def detect(self, image: Image, search: Search) -> Detections:
        pyramid = Pyramid(image, self.config)
        least, greatest = scales = search.scales or DEFAULT_SCALES
        sizes = fitting_sizes(self._size, pyramid.frame, scales)
        boxes, _ = search_windows(
            pyramid,
            sizes,
            self._window,
            lambda windows: -self._distance(windows.matrices, self._targets[0]),
            _CANDIDATES + 3 * search.limit,
        )
        copies = boxes[:0]
        if least <= 1 <= greatest and min(np.subtract(pyramid.frame, self._size)) >= 0:
            unscaled, likeness = self._unscaled(pyramid.octaves[0], _POLISHED + search.limit)
            boxes, copies = np.vstack([unscaled, boxes]), unscaled[likeness > 0]
        boxes = boxes[suppress(boxes, -self._misfit(pyramid, boxes), 0.5, _POLISHED + search.limit)]
        boxes, misfits = self._polished(pyramid, boxes, sizes[0, 0], sizes[-1, 0])
        scores = np.concatenate([np.ones(len(copies)), np.exp(-misfits)])
        threshold = np.clip(_SHARE_OF_BEST * scores.max(), *_THRESHOLDS)
        return search.select(np.vstack([copies, boxes]), scores, pyramid.frame, threshold)

    def _unscaled(self, pixels: Image, count: int) -> Candidates:
        """The nearest of all windows of the template's own size. Only a copy scores above 0.

        A plain copy's dip can be too narrow for the coarse search to fall into.
        """
        channels, depth = CHANNELS if self.config.needs_colour else "i", self.config.pixel_bits
        # Nine bits a feature keep the scan of a deep picture at its constant cost.
        config = Config.of(features=(*channels, "ix", "iy"), pixel_bits=depth, feature_bits=9)
        inner = Size(self._size.width - 2, self._size.height - 2)
        target = describe(self.image, (1, 1, *inner), config=config)[0]
        plan = Scan(pixels, inner, Size(1, 1), config)
        last_row = plan.shape[0] - 1
        strips = [range(max(s.start, 1), min(s.stop, last_row)) for s in plan.strips()]
        lines = sliding_window_view(pixels, self._size.width, axis=1)

        def in_strip(rows: range) -> Candidates:
            gaps = plan.strip(rows)[:, 1:-1]
            gaps -= target
            likeness = -np.einsum("rcij->rc", np.abs(gaps, out=gaps))
            # Mirror images, and shapes shifted on a flat ground, have equal descriptors too.
            tops, lefts = np.nonzero(likeness == 0)
            for y, line in enumerate(self.image, rows.start - 1):
                same = (lines[y + tops, lefts] == line.T).all(axis=tuple(range(1, pixels.ndim)))
                tops, lefts = tops[same], lefts[same]
            likeness[tops, lefts] = 1
            boxes, scores = peaks(likeness, self._size, Size(1, 1), np.ones(2), count)
            return boxes + np.array([0, rows.start - 1, 0, 0]), scores

        return best_candidates(in_strip, [rows for rows in strips if rows], count)

    def _polished(
        self, pyramid: Pyramid, boxes: Boxes, narrowest: float, widest: float
    ) -> Candidates:
        """Each box after a descent in ever smaller steps, and its misfit."""
        for step in (0.08, 0.08, 0.04, 0.04, 0.02, 0.01, 0.005, 0.0025):
            trials = moved(boxes[:, None], step * _NEIGHBOURHOOD)
            misfits = self._misfit(pyramid, trials.reshape(-1, 4)).reshape(len(boxes), -1)
            widths = trials[..., 2]
            misfits[(widths < 0.999 * narrowest) | (widths > 1.001 * widest)] = np.inf
            boxes = trials[np.arange(len(boxes)), misfits.argmin(axis=1)]
        return boxes, misfits.min(axis=1)

    @property
    def _size(self) -> Size:
        return frame_size(self.image)

    @cached_property
    def _window(self) -> Size:
        """The size at which boxes are compared."""
        zoom = min(1, (_WINDOW_PIXELS / self._size.pixels) ** 0.5)
        return Size(*(max(SMALLEST_TEMPLATE, round(zoom * side)) for side in self._size))

    @cached_property
    def _parts(self) -> Regions:
        """The whole and nine overlapping quarters, less the rim, whose derivatives are unknown."""
        inner = np.subtract(self._window, 2)
        half = (inner + 1) // 2
        corners = product(
            *(1 + np.linspace(0, room, 3).round().astype(int) for room in inner - half)
        )
        return np.array([(1, 1, *inner), *((*corner, *half) for corner in corners)])

    @cached_property
    def _targets(self) -> Floats:
        whole = np.array([(0, 0, *self._size)])
        pyramid = Pyramid(self.image, self.config)
        return pyramid.describe(whole, self._window, self._parts, _SAMPLES).matrices

    def _distance(self, a: Floats, b: Floats) -> Floats:
        return distance(a, b, floor=_FLOORS[self.config.operator])

    def _misfit(self, pyramid: Pyramid, boxes: Boxes) -> Floats:
        parts = pyramid.describe(boxes, self._window, self._parts, _SAMPLES).matrices
        distances = self._distance(parts.reshape(-1, *self._targets.shape), self._targets)
        misfits: Floats = distances.mean(axis=1)
        return misfits
