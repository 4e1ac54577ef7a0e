"""Masks of defects, however a tool saved them: any colours, a clear layer, or with loss."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median_low
from typing import NamedTuple, TypeVar

import numpy as np

from codifference.golden.extract import frame_size, luma
from codifference.support.arrays import Flags, Indices, Integers
from codifference.support.errors import InputError
from codifference.support.images import Image, read_alpha, read_image
from codifference.support.sizes import Size

Colour = tuple[int, int, int]
Item = TypeVar("Item")

BLACK: Colour = (0, 0, 0)
_LOSSY = {".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".avif"}
# In levels of 255: what compression can add to a flat ground, and how far from a mark, in pixels.
_RIPPLE, _RIPPLE_REACH = 24, 16
# Another colour than black may be the background of a set of masks if it covers this share of them,
_MOSTLY = 0.75
# and surely is if black has no more than the rest of this share.
_NEARLY_ALL = 0.9
# Levels up to this are too dark to be seen, so they are numbers of classes.
_LAST_CLASS = 31
# Pascal VOC outlines each object with the index 255, which its palette shows in this colour.
_VOC_OUTLINE = (224, 224, 192)


class MaskFile(NamedTuple):
    """A file that marks a defect wherever it differs from its `ground`."""

    path: Path
    ground: Colour = BLACK

    def read(self, frame: Size | None = None) -> Flags:
        """(height, width): true on the defect. `frame` is the size of its picture."""
        levels = _levels(self.path)
        if frame not in (None, size := frame_size(levels)):
            raise InputError(f"the mask {self.path} is {size}, and its picture {frame}")
        contrast = _contrast(levels, self.ground)
        marks = contrast > 0
        if marks.any() and (_is_lossy(self.path) or _has_ripples(contrast)):
            marks = _without_ripples(contrast, levels, self)
        if _NEARLY_ALL < marks.mean() < 1 and contrast.max() > _LAST_CLASS:
            raise InputError(
                f"the mask {self.path} marks nearly all of its picture; is it inverted, unlike the "
                "others?"
            )
        return marks


def common_ground(paths: Sequence[Path]) -> Colour:
    """The colour that stands for no defect. One mask cannot tell, as a defect may fill it."""
    shares: Counter[Colour] = Counter()
    for path in spread(paths, 16):
        with suppress(InputError, OSError):  # Whoever reads it for its marks will say so.
            shares.update(own := dict(_colour_shares(_levels(path))))
            if own.keys() == {BLACK}:
                return BLACK
    if not shares:
        return BLACK
    ((commonest, most),) = shares.most_common(1)
    share, black = most / shares.total(), shares[BLACK] / shares.total()
    if black and share < _MOSTLY:
        return BLACK
    if black <= 1 - _NEARLY_ALL:
        return commonest
    if max(commonest) <= _LAST_CLASS:
        return BLACK
    raise InputError(
        f"{share:.0%} of masks such as {paths[0]} is of the colour {commonest}, which could be the "
        "defects or the background; save them with 0 for background and 1 for a defect"
    )


def flatness(paths: Sequence[Path]) -> int | None:
    """Of a few of these: 2 for flat colours, 1 if with soft edges, and 0 for photographs.

    None if none of them opens.
    """
    grades = []
    for path in spread(paths, 5):
        with suppress(InputError, OSError):
            grades.append(_flatness(_levels(path)))
    return median_low(grades) if grades else None


def ground_share(path: Path) -> float:
    """How much of a picture has its commonest colour."""
    return _colour_shares(_levels(path))[0][1]


def cell_counts(mask: Flags, cell: Size) -> Indices:
    """(rows, columns): the marked pixels in each cell, whole or cut."""
    counts = mask.view(np.uint8)
    for axis, side in enumerate(cell[::-1]):
        counts = np.add.reduceat(counts, range(0, mask.shape[axis], side), axis, np.int32)
    return counts.astype(np.intp)


def spread(items: Sequence[Item], count: int) -> Sequence[Item]:
    """At most `count`, at even steps."""
    return items[:: max(1, -(-len(items) // count))]


def _levels(path: Path) -> Image:
    """On a clear layer, whatever was painted counts, even in black."""
    levels, alpha = read_image(path), read_alpha(path)
    if alpha is None or alpha.min() > 0:
        return _without_outlines(levels)
    painted = levels[alpha > 0]
    # Unless it is black and white itself, with a few clear pixels.
    opaque = 2 * len(painted) > alpha.size and (painted != painted[0]).any()
    return levels if opaque else alpha


def _without_outlines(levels: Image) -> Image:
    """VOC and its like part each object from the background by a band that means `unknown`."""
    if levels.ndim == 3:
        outline = levels[..., 2] == _VOC_OUTLINE[2]
        outline[outline] = (levels[outline] == _VOC_OUTLINE).all(axis=1)
        return levels * ~outline[..., None] if outline.any() else levels
    inner = levels * (levels != 255)
    if not 0 < inner.max() <= _LAST_CLASS:
        return levels
    marks, ground = inner > 0, levels == 0
    touching = (marks[:, 1:] & ground[:, :-1]) | (marks[:, :-1] & ground[:, 1:])
    enclosed = 10 * touching.sum() < marks.any(axis=1).sum()
    return inner if enclosed else levels


def _colour_shares(levels: Image) -> list[tuple[Colour, float]]:
    """The commonest colours of a grid of pixels, commonest first."""
    step = max(1, round((levels.shape[0] * levels.shape[1] / 10_000) ** 0.5))
    pixels = np.atleast_3d(levels[::step, ::step]).astype(np.int64)
    codes = np.broadcast_to(pixels, (*pixels.shape[:2], 3)) @ [1 << 32, 1 << 16, 1]
    values, counts = np.unique(codes, return_counts=True)
    best = np.argsort(-counts, kind="stable")[:8]
    return [
        ((code >> 32, code >> 16 & 0xFFFF, code & 0xFFFF), count / codes.size)
        for code, count in zip(values[best].tolist(), counts[best].tolist(), strict=True)
    ]


def _flatness(levels: Image) -> int:
    shares = _colour_shares(levels)
    if sum(share for _, share in shares) > 0.98:
        return 2
    # Soft or rippled edges leave most pixels near the ground, or near the mark.
    contrast = _contrast(levels, shares[0][0])
    margin = (peak := int(contrast.max())) // 16
    ground, mark = np.mean(contrast <= margin), np.mean(contrast >= peak - margin)
    return int(ground > 0.4 and ground + mark > 0.8)


def _contrast(levels: Image, ground: Colour) -> Integers:
    """(height, width): how far each pixel is from the ground, in the channel that differs most."""
    if ground != BLACK:
        levels = np.abs(np.atleast_3d(levels) - np.array(ground, np.int32)).astype(np.uint16)
    return np.maximum.reduce(np.moveaxis(levels, 2, 0).copy()) if levels.ndim == 3 else levels


def _is_lossy(path: Path) -> bool:
    if path.suffix.lower() == ".webp":
        return b"VP8L" not in path.read_bytes()  # the chunk of the lossless kind
    return path.suffix.lower() in _LOSSY


def _has_ripples(contrast: Integers) -> bool:
    """Of a mask that was once a JPEG, or was resized. Faint labels, unlike those, are flat."""
    faint = (contrast > 0) & (contrast <= int(contrast.max()) // 8)
    flat = faint[:, 1:] & (contrast[:, 1:] == contrast[:, :-1])
    return bool(faint.any() and np.ptp(contrast[faint]) and 2 * flat.sum() < faint.sum())


def _without_ripples(contrast: Integers, levels: Image, mask: MaskFile) -> Flags:
    """The pixels with over half the contrast of the edge that they lie on, and no ripples."""
    import cv2

    if contrast.max() < _RIPPLE:
        if np.ptp(contrast):
            raise InputError(
                f"the marks in {mask.path} are no stronger than the noise of its compression; "
                "save the mask as a PNG file"
            )
        return np.zeros(contrast.shape, bool)
    # JPEG keeps brightness sharper than colour.
    if levels.ndim == 3:
        grey = np.abs(luma(levels) - luma(np.array([[mask.ground]])))
        contrast = grey.astype(np.uint16) if grey.max() >= _RIPPLE else contrast
    edges, peaks = (
        cv2.dilate(contrast, np.ones((2 * reach + 1,) * 2, np.uint8))
        for reach in (2, _RIPPLE_REACH)
    )
    marks: Flags = (contrast > np.maximum(edges // 2, peaks // 3)) & (peaks >= _RIPPLE)
    return marks
