"""What the errors do to nearest neighbours and to classification, on samples of the cells."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from codifference.analysis.accuracy.tallies import Sample
from codifference.support.arrays import Floats
from codifference.support.frames import Frame
from codifference.support.regions import Regions
from codifference.vision.distances import distance
from codifference.vision.neighbours import majority, nearest_neighbours

NEIGHBOUR_SAMPLE = 2000
CLASS_SAMPLE = 8000  # To train on, and as many to test.
VOTERS = 5
_FEWEST_FOR_A_CLASS = 20
# Neighbours this nearly as close are ties, which float rounding alone can swap.
_TIE = 1e-6


class NeighbourTrial:
    """How often a cell's nearest other cell is another one in fixed point than in float."""

    def __init__(self) -> None:
        self._sample = Sample(NEIGHBOUR_SAMPLE)

    def add(self, fixed: Floats, floats: Floats) -> None:
        self._sample.add(np.stack([fixed, floats], axis=1))

    def as_dict(self) -> dict[str, Any] | None:
        fixed, floats = self._sample.rows[:, 0], self._sample.rows[:, 1]
        if len(fixed) < 3:
            return None
        chosen, best = (distance(floats, floats[_nearest_other(side)]) for side in (fixed, floats))
        changed = 100 * float(np.mean(chosen > best + _TIE))
        return {"regions": len(fixed), "changed_percent": changed}


class ClassTrial:
    """K-NN among the cells of class folders, in fixed point, in float and with covariance.

    A class's pictures train and test in turn. If it has only one, its top half trains.
    """

    SIDES = ("fixed", "float", "covariance")

    def __init__(self, classes: Sequence[Sequence[Path]]) -> None:
        size = max(CLASS_SAMPLE // len(classes), _FEWEST_FOR_A_CLASS)
        self._samples = [
            (Sample(size, 2 * k), Sample(size, 2 * k + 1)) for k in range(len(classes))
        ]
        self._roles = {
            path: (label, index % 2 if len(paths) > 1 else None)
            for label, paths in enumerate(classes)
            for index, path in enumerate(paths)
        }

    def add(self, frame: Frame, cells: Regions, *sides: Floats) -> None:
        if frame.path not in self._roles:
            return
        label, role = self._roles[frame.path]
        lower_half = 2 * cells[:, 1] >= len(frame.pixels)
        roles = lower_half if role is None else np.full(len(cells), role)
        rows = np.stack(sides, axis=1)
        for wanted, sample in enumerate(self._samples[label]):
            sample.add(rows[roles == wanted])

    def as_dict(self) -> dict[str, Any] | None:
        """Percent of test cells right, or None if nothing is left to test."""
        (training, known), (test, truth) = (self._joined(role) for role in (0, 1))
        if not len(test):
            return None
        voters = min(VOTERS, int(np.bincount(known).min()))
        figures: dict[str, Any] = {
            "classes": len(self._samples),
            "training_regions": len(training),
            "test_regions": len(test),
            "k": voters,
        }
        for index, side in enumerate(self.SIDES):
            _, nearest = nearest_neighbours(training[:, index], test[:, index], voters)
            figures[side] = 100 * float(np.mean(majority(known[nearest]) == truth))
        return figures

    def _joined(self, role: int) -> tuple[Floats, Any]:
        rows = [samples[role].rows for samples in self._samples]
        labels = np.arange(len(rows)).repeat([len(part) for part in rows])
        # Mixed, so that ties between equal cells favour no class.
        order = np.random.default_rng(role).permutation(len(labels))
        return np.concatenate(rows)[order], labels[order]


def _nearest_other(matrices: Floats) -> Any:
    first, second = nearest_neighbours(matrices, matrices, 2)[1].T
    return np.where(first == np.arange(len(matrices)), second, first)
