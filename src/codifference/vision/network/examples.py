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
    bag: bool = (
        False  # whether just some of the marked cells should say it, and it is unknown which
    )

    @classmethod
    def of_class(cls, coordinates: Integers, label: int | None) -> Self:
        """Cells that all have one label, or are all background."""
        marked = np.full(coordinates.shape[:2], label is not None)
        return cls(coordinates, ~marked, marked, np.full(marked.sum(), label or 0, np.int16))

    @classmethod
    def of_bag(cls, coordinates: Integers) -> Self:
        """Cells of which at least one should fire."""
        return cls.of_class(coordinates, 1)._replace(bag=True)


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
        self.bags = np.array([grid.bag for grid in grids])

    def draw_marked(
        self, logits: Values, bag_share: float, shape: tuple[int, int], random: np.random.Generator
    ) -> Indices:
        """Places in `marked`. The bags have `bag_share` of them, each mostly at its highest logits.

        That is the slope of a soft maximum over the bag, so a label for a whole picture teaches
        the cells that best explain it.
        """
        grids = np.searchsorted(self.starts, self.marked, side="right") - 1
        peaks = np.maximum.reduceat(logits, self.starts[:-1])
        weights = np.exp((logits[self.marked] - peaks[grids]).clip(min=-50), dtype=float)
        weights *= bag_share / self.bags.sum() / np.bincount(grids, weights)[grids]
        single = ~self.bags[grids]
        weights[single] = (1 - bag_share) / max(single.sum(), 1)
        return random.choice(len(weights), shape, p=weights / weights.sum())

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
