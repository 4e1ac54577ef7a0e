"""Labelled grids of cells, from which training draws windows."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from codifference.support.arrays import Flags, Indices, Integers, Values
from codifference.support.sizes import Size


class Grid(NamedTuple):
    """The cells of one view. Those neither marked nor background teach nothing."""

    coordinates: Integers  # (rows, columns, inputs)
    background: Flags  # (rows, columns): cells that should not fire
    marked: Flags  # (rows, columns): cells with something to say
    targets: NDArray[Any]  # what each marked cell should say, in raster order

    @classmethod
    def of_class(cls, coordinates: Integers, label: int | None) -> Self:
        """Cells that all have one label, or are all background."""
        marked = np.full(coordinates.shape[:2], label is not None)
        return cls(coordinates, ~marked, marked, np.full(marked.sum(), label or 0, np.int16))


class Examples:
    """All the grids' cells in one array, so that a batch of windows is one look-up."""

    def __init__(self, grids: list[Grid], window: Size) -> None:
        grids = [grid for grid in grids if grid.marked.size]
        self.window = window
        self.shapes = np.array([grid.marked.shape for grid in grids])
        self.starts = np.concatenate([[0], self.shapes.prod(axis=1).cumsum()])
        self.cells = np.concatenate([np.reshape(g.coordinates, (g.marked.size, -1)) for g in grids])
        self.background = np.flatnonzero(np.concatenate([g.background.ravel() for g in grids]))
        self.marked = np.flatnonzero(np.concatenate([grid.marked.ravel() for grid in grids]))
        self.targets = np.concatenate([grid.targets for grid in grids])

    def windows(self, centres: Indices) -> tuple[Integers, Flags]:
        """The cells (m, taps, inputs) around each centre, and which of them are on the grid."""
        grids = np.searchsorted(self.starts, centres, side="right") - 1
        height, width = self.shapes[grids].T[..., None, None]
        row, column = np.divmod((centres - self.starts[grids])[:, None, None], width)
        down, across = (np.arange(side) - side // 2 for side in self.window[::-1])
        rows, columns = row + down[:, None], column + across
        inside = (rows >= 0) & (rows < height) & ((columns >= 0) & (columns < width))
        places = centres[:, None, None] + down[:, None] * width + across
        cells = self.cells.take(places.reshape(len(centres), -1), axis=0, mode="clip")
        return cells, inside.reshape(len(centres), -1)

    def each_cell(self, score: Callable[[Integers], Values]) -> Values:
        """One number a cell, from a function that gives them for a whole grid."""
        grids = np.split(self.cells, self.starts[1:-1])
        pairs = zip(grids, self.shapes, strict=True)
        return np.concatenate([score(cells.reshape(*shape, -1)).ravel() for cells, shape in pairs])
