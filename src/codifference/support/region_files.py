"""Regions in CSV files, for all frames alike or for each picture its own."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from codifference.support.errors import InputError
from codifference.support.folders import best_matches, name_index
from codifference.support.frames import Frame, Pictures
from codifference.support.regions import REGION_COLUMNS, Regions, check_regions
from codifference.support.sizes import Size
from codifference.support.tables import Row, read_table

IMAGE_COLUMN = {"image": ("file", "filename", "picture", "path", "image name", "image id")}
_SIDES = {"x": "width", "y": "height"}
_CENTRES = ("c", "centre", "center", "centroid", "middle", "mid")
_COLUMNS = {
    **IMAGE_COLUMN,
    **{"frame": ("frame number", "frame index", "frame id"), "page": (), "slice": ()},
    **{"x": REGION_COLUMNS["x"], "y": REGION_COLUMNS["y"], "bx": (), "by": ()},
    **{
        f"{axis} centre": [name for word in _CENTRES for name in (axis + word, word + axis)]
        for axis in _SIDES
    },
}
_LARGEST_COORDINATE = 2**31 - 1


def region_rows(path: Path | str, *, images: bool = False, more: Sequence[str] = ()) -> list[Row]:
    """The rows of a table of regions, which with `images` must have a column that names them.

    `more` are further columns to read, if the table has them.
    """
    sides = {side: REGION_COLUMNS[side] for side in _SIDES.values()}
    needed = "image, " * images + ", ".join(REGION_COLUMNS)
    optional = _COLUMNS | dict.fromkeys(more, ())
    rows = read_table(path, IMAGE_COLUMN | sides if images else sides, optional, needed=needed)
    for axis in _SIDES if rows else ():
        if not rows[0].cells.keys() & {axis, f"b{axis}", f"{axis} centre"}:
            raise InputError(f"{path} needs a header row with {needed}; it lacks {axis}")
    return rows


def has_region(row: Row) -> bool:
    """False of a row that names a picture and marks nothing in it."""
    geometry = {*_COLUMNS, *REGION_COLUMNS} - {"image", "frame", "page", "slice"}
    return any(row.cells.get(name) for name in geometry)


def region_of(row: Row) -> list[int]:
    """x, y, width and height, from one of `region_rows`."""
    region = [*(_corner(row, axis) for axis in _SIDES), *map(row.integer, _SIDES.values())]
    for column, value, least in zip(REGION_COLUMNS, region, (0, 0, 1, 1), strict=True):
        if not least <= value <= _LARGEST_COORDINATE:
            raise row.error(f"{column} must be from {least} to {_LARGEST_COORDINATE}, not {value}")
    return region


class RegionFile:
    """The regions of each frame of some pictures."""

    def __init__(self, path: Path | str, pictures: Pictures) -> None:
        rows = region_rows(path)
        if not rows:
            raise InputError(f"{path} has no regions under its header")
        self.path, self.pictures = path, pictures
        self._by_image = "image" in rows[0].cells
        # By file, then by frame. None stands for all.
        self._rows: dict[Path | None, dict[int | None, list[Row]]] = defaultdict(dict)
        self._unused: dict[int, Row] = {}
        index = name_index(pictures.files)
        for row in filter(has_region, rows) if self._by_image else rows:
            region_of(row)
            files: Sequence[Path | None] = [None]
            if self._by_image:
                files = best_matches(PureWindowsPath(row.text("image")), index)
                if files[1:]:
                    raise row.error(f"{row.text('image')} could be {files[0]} or {files[1]}")
            for file in files:
                self._rows[file].setdefault(_frame_of(row), []).append(row)
            # Whoever names one picture means to leave the others out.
            if files or pictures.files[1:]:
                self._unused[row.line] = row
        if not self._rows:
            raise InputError(f"{path} has no region for {pictures.files[0]}")
        self._checked: dict[object, Regions] = {}

    def of(self, frame: Frame) -> Regions:
        """The frame's regions, each inside it. There may be none."""
        file, number = (frame.path, frame.page) if self._by_image else (None, frame.number)
        frames = self._rows[file]
        # Beside the name of a single picture, a frame number only counts the files.
        keys = tuple(frames if file and frame.alone else frames.keys() & {None, number})
        size = Size(frame.pixels.shape[1], frame.pixels.shape[0])
        if (key := (file, keys, size)) not in self._checked:
            rows = sorted((row for at in keys for row in frames[at]), key=lambda row: row.line)
            for row in rows:
                self._unused.pop(row.line, None)
            regions = np.array([region_of(row) for row in rows], np.int64)
            try:
                self._checked[key] = check_regions(regions, size)
            except InputError as error:
                raise InputError(f"{frame.name}: in {self.path}, {error}") from None
        return self._checked[key]

    def check(self) -> None:
        """After the last frame: raise the pictures' failures, or else refuse rows that met none."""
        self.pictures.check()
        for row in self._unused.values():
            place = [f"{key} {row.cells[key]}" for key in ("image", "frame") if key in row.cells]
            others = f", nor for {len(self._unused) - 1} more rows" * (len(self._unused) > 1)
            raise row.error(f"there is no picture for {', '.join(place) or 'this row'}{others}")


def _corner(row: Row, axis: str) -> int:
    """ImageJ calls the corner BX, BY, and means the centroid by X, Y."""
    for column in (f"b{axis}", axis):
        if column in row.cells:
            return row.integer(column)
    corner = row.number(column := f"{axis} centre") - row.integer(_SIDES[axis]) / 2
    if corner % 0.5:
        raise row.error(f"{column} {row.text(column)} puts the region between pixels")
    # Right whether pixel 0 is taken to lie at 0 or to reach from 0 to 1.
    return math.ceil(corner)


def _frame_of(row: Row) -> int | None:
    """Results have the `page` within a file beside `frame`. ImageJ counts from 1."""
    for column in ("page", "frame", "slice")["image" not in row.cells :]:
        if row.cells.get(column):
            return row.integer(column) - (column == "slice" or "bx" in row.cells)
    return None
