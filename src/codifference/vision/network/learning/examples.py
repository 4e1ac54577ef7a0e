"""Labelled views, described as the core would describe them, and stacked for batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from codifference.support.arrays import Flags, Indices, Integers


class Example(NamedTuple):
    """One view. What its `targets` mean is up to the task's loss."""

    grids: Sequence[Integers]  # coordinates (rows, columns, inputs), for each scale on trial
    targets: NDArray[Any]  # (rows, columns, ...)
    fold: int
    kind: int = 0  # for the task, which may draw some kinds more often than others


@dataclass(frozen=True, eq=False)
class Examples:
    """The same fields, each with a row for every view. Zeros fill the grids of smaller ones."""

    grids: Sequence[Integers]
    targets: NDArray[Any]
    inside: Flags  # (views, rows, columns): the cells that a view has
    folds: Indices
    kinds: Indices

    @classmethod
    def of(cls, examples: Iterable[Example]) -> Self:
        grids, targets, folds, kinds = zip(*examples, strict=True)
        inside = _stacked([np.ones(target.shape[:2], bool) for target in targets])
        stacks = [_stacked(scale) for scale in zip(*grids, strict=True)]
        return cls(stacks, _stacked(targets), inside, np.array(folds), np.array(kinds))

    def __len__(self) -> int:
        return len(self.inside)

    def __getitem__(self, chosen: Any) -> Self:
        arrays = (self.targets, self.inside, self.folds, self.kinds)
        return type(self)([grid[chosen] for grid in self.grids], *(a[chosen] for a in arrays))

    @property
    def coordinates(self) -> Integers:
        return self.grids[0]

    def at_scale(self, index: int) -> Self:
        return replace(self, grids=[self.grids[index]])


def _stacked(grids: Sequence[NDArray[Any]]) -> NDArray[Any]:
    stack = np.zeros((len(grids), *np.max([grid.shape for grid in grids], axis=0)), grids[0].dtype)
    for place, grid in zip(stack, grids, strict=True):
        place[: grid.shape[0], : grid.shape[1]] = grid
    return stack
