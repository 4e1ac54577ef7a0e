"""A box of a picture as the compiled loops read it: its pixels with a border, or its features."""

import hashlib
from ast import literal_eval
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, reduce
from operator import add
from typing import Any

import numpy as np
from numba import from_dtype, int64, types

from codifference.golden.config import Config
from codifference.golden.extract import GREY_WEIGHTS
from codifference.golden.fast import sliding_sums
from codifference.golden.fast.compiled import compiled
from codifference.golden.fast.plan import Plan
from codifference.golden.fast.region_code import lane_count
from codifference.golden.fast.simd import Lanes, Memory, loop, machine_code
from codifference.support.arrays import Integers

# Left, top, right and bottom.
Box = Sequence[int]


def pixel_window(pixels: Integers, box: Box, config: Config, plan: Plan) -> Integers:
    """The planes of a box with a border of one pixel, and room for steps that overshoot it."""
    left, top, right, bottom = box
    width, height = right - left + 2, bottom - top + 2
    sample = np.dtype(f"uint{plan.sample_bits}")
    planes = 4 if config.needs_colour else 1
    window = np.empty((planes, height + 1, width + lane_count(plan) // 2), sample)
    source = pixels[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1]
    x, y = int(left == 0), int(top == 0)
    if source.ndim == 2:
        window[0, y : y + source.shape[0], x : x + source.shape[1]] = source
    else:
        rows = np.ascontiguousarray(source, sample).reshape(len(source), -1)
        _colour_splitter(sample)(rows, window, x, y)
    if left == 0:
        window[:, :, 0] = window[:, :, 1]
    if right == pixels.shape[1]:
        window[:, :, width - 1] = window[:, :, width - 2]
    if top == 0:
        window[:, 0] = window[:, 1]
    if bottom == pixels.shape[0]:
        window[:, height - 1] = window[:, height - 2]
    return window


def feature_vectors(pixels: Integers, box: Box, config: Config, plan: Plan) -> Integers:
    """(h, w, lanes): the vectors of sliding_sums.py, of features that fit 16 bits and stay put."""
    height, width, step = box[3] - box[1], box[2] - box[0], lane_count(plan) // 2
    # A row's last step runs on into the next row, which is written later.
    shape = (height + -(-step // width), width, sliding_sums.lane_count(len(plan.features)))
    vectors, window = np.empty(shape, np.uint16), pixel_window(pixels, box, config, plan)
    _extractor(plan.features, step)(window, word_limits(config), vectors)
    return vectors[:height]


@lru_cache(maxsize=64)
def word_limits(config: Config) -> Integers:
    """Each feature's ceiling, then each one's mask of kept bits."""
    ceilings = [word.ceiling for word in config.words]
    return np.array(ceilings + [-1 << word.shift for word in config.words])


@machine_code
def _extract_row(
    key: str, window: Memory, rows: Lanes, stride: Lanes, y: Lanes, words: Memory, out: Memory
) -> None:
    features, step = literal_eval(key)
    size, lanes = len(features), sliding_sums.lane_count(len(features))
    limits = [words.load(index).resized(16) for index in range(2 * size)]

    def term(plane: int, dx: int, dy: int, weight: int) -> Lanes:
        at = (rows * plane + y + (dy + 1)) * stride + turn * step + (dx + 1)
        return window.load(at, step).resized(16) * weight

    with loop((stride - 3) // step) as turn:
        raw = (abs(reduce(add, (term(*tap) for tap in taps))) for taps in features)
        kept = [value.at_most(limits[k]) & limits[size + k] for k, value in enumerate(raw)]
        parts = [kept[0].like(1), *kept, *[kept[0].like(1)] * (lanes - size - 1)]
        # Zipping the two halves of the list, again and again, leaves each pixel's lanes together.
        while half := len(parts) // 2:
            zipped = np.arange(2 * len(parts[0])).reshape(2, -1).T.ravel().tolist()
            parts = [parts[k].mixed(parts[half + k], zipped) for k in range(half)]
        out.store(turn * (step * lanes), parts[0])


@cache
def _extractor(features: tuple[Any, ...], step: int) -> Callable[..., None]:
    key = repr((features, step))

    def extract(window, words, vectors):  # type: ignore[no-untyped-def]
        _, rows, stride = window.shape
        for y in range(rows - 3):
            _extract_row(key, window, rows, stride, y, words, vectors[y])

    return compiled(extract, variant=hashlib.sha256(key.encode()).hexdigest()[:16])


def rows_of(dtype: np.dtype[Any]) -> Any:
    return types.Array(from_dtype(dtype), 2, "C", readonly=True)


@cache
def _colour_splitter(sample: np.dtype[Any]) -> Callable[..., None]:
    red, green, blue = GREY_WEIGHTS

    def split(rows, window, x, y):  # type: ignore[no-untyped-def]
        width = rows.shape[1] // 3
        for row in range(len(rows)):
            rgb, grey = rows[row], window[0, y + row, x:]
            for at in range(width):
                weighted = red * rgb[3 * at] + green * rgb[3 * at + 1] + blue * rgb[3 * at + 2]
                grey[at] = (weighted + 128) >> 8
            if len(window) > 1:
                r, g, b = window[1, y + row, x:], window[2, y + row, x:], window[3, y + row, x:]
                for at in range(width):
                    r[at], g[at], b[at] = rgb[3 * at], rgb[3 * at + 1], rgb[3 * at + 2]

    signature = (rows_of(sample), from_dtype(sample)[:, :, ::1], int64, int64)
    return compiled(split, signature, variant=sample.name)
