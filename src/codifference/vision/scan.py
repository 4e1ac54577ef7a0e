"""The descriptor of every window of a picture."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.arithmetic import to_fixed_point
from codifference.golden.config import Config
from codifference.golden.describe import ConfigLike, resolve_config
from codifference.golden.descriptors import Descriptors
from codifference.golden.extract import check_image, frame_size, picture_defaults
from codifference.golden.fast.window_tile import Tile
from codifference.golden.features import POSITIONS
from codifference.golden.model import image_matrices, model_image, require_exact_means
from codifference.golden.widths import largest_numerator
from codifference.support.arrays import Floats, Integers
from codifference.support.errors import InputError
from codifference.support.files import staged_file
from codifference.support.progress import track
from codifference.support.regions import Regions
from codifference.support.sizes import Size, SizeLike, parse_size
from codifference.support.threads import for_each, thread_count

MAX_SCAN_BYTES = 8 << 30
_STRIP_ENTRIES = 1 << 20
_TILE_WIDTH = 384
_MAX_HISTOGRAM_BINS = 1 << 24


def scan(
    image: ArrayLike,
    window: SizeLike,
    stride: SizeLike = 1,
    *,
    features: str | Iterable[str] | None = None,
    operator: str | None = None,
    zero_sign: str | None = None,
    pixel_bits: int | None = None,
    config: ConfigLike | None = None,
) -> Floats:
    """The matrices (rows, columns, d, d) of every whole `window` (width, height) of a picture.

    Entry [r, c] is exactly what `describe` gives for the window whose top left corner is at
    x = c·stride, y = r·stride. `stride` may also be a pair, (across, down). The other arguments are
    those of `describe`. A result over 8 GiB is refused: `scan_strips` has no limit.
    """
    options = {"operator": operator, "zero_sign": zero_sign, "pixel_bits": pixel_bits}
    plan = Scan.of(image, window, stride, config=config, features=features, **options)
    if plan.bytes > MAX_SCAN_BYTES:
        raise InputError(
            f"this scan would take {plan.bytes / 2**30:.1f} GiB, over the limit of "
            f"{MAX_SCAN_BYTES >> 30}; use a larger stride, or scan_strips"
        )
    matrices = np.empty(plan.shape)
    # Taller strips repeat less work, as long as every core has one.
    strips = plan.strips(min(4 * _STRIP_ENTRIES, matrices.size // thread_count()))
    for_each(lambda rows: plan.fill(matrices[rows.start : rows.stop], rows), strips)
    return matrices


def scan_strips(
    image: ArrayLike, window: SizeLike, stride: SizeLike = 1, **options: Any
) -> Iterator[tuple[int, Floats]]:
    """`scan`, a few rows at a time: the number of each strip's first row, and its matrices.

    Memory does not grow with the picture's height.
    """
    plan = Scan.of(image, window, stride, **options)
    return ((rows.start, plan.strip(rows)) for rows in plan.strips())


@dataclass(frozen=True, eq=False)
class Scan:
    """The windows of one picture, to be described in any order."""

    pixels: Integers
    window: Size
    stride: Size
    config: Config

    @classmethod
    def of(
        cls,
        image: ArrayLike,
        window: SizeLike,
        stride: SizeLike,
        *,
        config: ConfigLike | None = None,
        **arguments: Any,
    ) -> Self:
        chosen = resolve_config(config, picture_defaults(image), **arguments)
        require_exact_means(chosen, "sliding windows")
        pixels, size = check_image(image, chosen), parse_size(window, "window")
        frame = frame_size(pixels)
        if size.width > frame.width or size.height > frame.height:
            raise InputError(f"window {size} does not fit in the {frame} picture")
        return cls(pixels, size, Size(*map(min, parse_size(stride, "stride"), frame)), chosen)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        sides = zip(frame_size(self.pixels), self.window, self.stride, strict=True)
        columns, rows = ((side - size) // step + 1 for side, size, step in sides)
        return rows, columns, len(self.config.features), len(self.config.features)

    @property
    def bytes(self) -> int:
        return 8 * int(np.prod(self.shape))

    def strips(self, entries: int | None = None) -> list[range]:
        entries = entries or _STRIP_ENTRIES
        rows, columns, size, _ = self.shape
        # Each strip starts by summing a window's height of pixels, which its rows must repay.
        height = max(entries // (columns * size**2), self.window.height // self.stride.height)
        return _pieces(rows, height)

    def regions(self, rows: range) -> Regions:
        """The windows of these rows, in raster order."""
        lefts = np.arange(self.shape[1]) * self.stride.width
        tops = np.array(rows)[:, None] * self.stride.height
        return np.stack(np.broadcast_arrays(lefts, tops, *self.window), axis=-1).reshape(-1, 4)

    def strip(self, rows: range) -> Floats:
        matrices = np.empty((len(rows), *self.shape[1:]))
        self.fill(matrices, rows)
        return matrices

    def fill(self, matrices: Floats, rows: range) -> int:
        """Write these rows of the scan to a contiguous array, and count the saturated windows."""
        count, flat = self.window.pixels, matrices.reshape(*matrices.shape[:2], -1)
        fixed = self.config.fixed_point
        if not self._sliding_pays:
            if not fixed:
                described = image_matrices(self.pixels, self.regions(rows), self.config)
                flat[:] = described.reshape(flat.shape)
                return 0
            rounded = model_image(self.pixels, self.regions(rows), self.config)
        else:
            out = np.empty((*flat.shape[:2], len(self.config.pairs)), np.int64) if fixed else flat
            for columns in _pieces(self.shape[1], self._tile_width // self.stride.width):
                self._tile(rows, columns).fill(out, columns.start)
            if not fixed:
                return 0
            counts = np.full(len(rows) * self.shape[1], count)
            entries, clipped = to_fixed_point(out.reshape(len(counts), -1), counts, self.config)
            unused = np.zeros((len(counts), len(self.config.words)), np.int64)
            rounded = Descriptors(self.config, counts, unused, entries, np.asarray(clipped.any(1)))
        flat[:] = rounded.matrices.reshape(flat.shape)
        return int(rounded.saturated.sum())

    def _tile(self, rows: range, columns: range) -> Tile:
        left, top = columns[0] * self.stride.width, rows[0] * self.stride.height
        right = columns[-1] * self.stride.width + self.window.width
        bottom = rows[-1] * self.stride.height + self.window.height
        return Tile(self.pixels, (left, top, right, bottom), self.window, self.stride, self.config)

    @property
    def _tile_width(self) -> int:
        return max(_TILE_WIDTH, 5 * self.window.width)

    @property
    def _sliding_pays(self) -> bool:
        """Whether shared sums beat describing each window afresh. Costs are in pixels described."""
        gaps = self.stride.width > self.window.width or self.stride.height > self.window.height
        if gaps or largest_numerator(self.config, self.window.pixels) >> 63:
            return False
        cost = self.stride.pixels * (50 if self.config.operator == "covariance" else 150)
        if set(POSITIONS) & set(self.config.features):
            cost = 1000 + 3 * cost
        if self.config.operator == "codifference":
            levels = max(word.kept_maximum for word in self.config.words)
            span = min(self._tile_width, self.pixels.shape[1]) + max(self.window)
            if levels * span > _MAX_HISTOGRAM_BINS:
                return False
            cost += self.stride.width * max(levels - 510, 0) // 4
        return cost < self.window.pixels


def save_scans(path: Path | str, scans: Iterable[Scan]) -> int:
    """Write one .npy array a strip at a time, and count the saturated windows.

    The scans of several frames are stacked along a first axis.
    """
    if Path(path).suffix.lower() != ".npy":
        raise InputError(f"{path}: a scan is written as .npy")
    scans = iter(scans)
    head = list(islice(scans, 2))
    shape, saturated = head[0].shape, 0
    with staged_file(path) as scratch, scratch.open("wb") as file:
        for frames, plan in enumerate(chain(head, scans), 1):
            if plan.shape != shape:
                raise InputError(f"frame {frames - 1} differs in size, so one array cannot hold it")
            if plan.bytes > shutil.disk_usage(scratch.parent).free:
                raise InputError(
                    f"{path} would take {plan.bytes / 2**30:.1f} GiB a frame, more than the disk "
                    "has free; use a larger stride"
                )
            # The header keeps room for its first axis to grow.
            file.seek(0)
            stacked = (frames, *shape) if head[1:] else shape
            header = {"descr": "<f8", "fortran_order": False, "shape": stacked}
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, os.SEEK_END)
            for rows in track(plan.strips(), "strips"):
                matrices = np.empty((len(rows), *shape[1:]), "<f8")
                saturated += plan.fill(matrices, rows)
                file.write(matrices.data)
    return saturated


def _pieces(count: int, size: int) -> list[range]:
    """`range(count)` in pieces of about equal length, none longer than `size` (or than 1)."""
    size = -(-count // -(-count // max(size, 1)))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
