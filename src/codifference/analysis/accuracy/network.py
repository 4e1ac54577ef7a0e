"""What each of a network core's roundings costs, against the same network in floats."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codifference.analysis.accuracy.report import PageReport
from codifference.golden.extract import frame_size
from codifference.golden.network.cells import cell_descriptors, cropped
from codifference.golden.network.coordinates import coordinate_scales, coordinates
from codifference.golden.network.layers import HIDDEN_MAXIMUM, window_sums
from codifference.golden.network.model import NetworkModel
from codifference.support.arrays import Floats
from codifference.support.errors import InputError
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.progress import track
from codifference.support.text import render, table
from codifference.vision.coordinates import coordinates as float_coordinates
from codifference.vision.data.dataset import Dataset
from codifference.vision.network.tasks import TASKS
from codifference.vision.pictures import prepared

# Each stage has its own rounding and all before it, so the last is the chip.
STAGES = (
    "floats",
    "weights as powers of two",
    "the descriptor's word lengths",
    "8-bit coordinates",
    "6-bit hidden values",
)


class Stage(NamedTuple):
    """Errors are of the deciding score, in log odds, and against the stage before.

    A cell's decision is its best class, or else whether it fires.
    """

    stage: str
    rms_error: float
    max_abs_error: float
    changed: int  # cells whose decision is not that of the stage before
    agreement: float  # percent of cells whose decision is that of floats
    quality: float | None  # the share of cells right, or the picture ROC area, if truth is known


@dataclass(frozen=True)
class NetworkAccuracy(PageReport):
    task: str
    pictures: int
    cells: int
    stages: list[Stage]

    def as_dict(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "pictures": self.pictures,
            "cells": self.cells,
            "agreement": self.stages[-1].agreement,
            "stages": [stage._asdict() for stage in self.stages],
        }

    def summary(self) -> str:
        header, *rows = self._rows()
        return f"{self._headline()}\n\n{table(header, rows)}"

    def page(self) -> str:
        from codifference.analysis.accuracy import plots  # Matplotlib is slow to import

        figure, axes = plots.panels(height=2.2)
        axes.barh(STAGES[:0:-1], [s.rms_error for s in self.stages[:0:-1]], color=plots.INK)
        axes.set(xlabel="RMS error that it adds, in log odds")
        sweeps = [("Roundings", self._rows(), plots.embedded(figure))]
        template = "model_accuracy.html.jinja"
        return render(__package__, template, headline=self._headline(), sweeps=sweeps)

    def _headline(self) -> str:
        return (
            f"The chip decides {self.stages[-1].agreement:.2f}% of {self.cells:,} cells as the "
            "network in floats does. Each row adds one rounding, with its error in log odds. "
            "Training went on while it rounded the weights, so that row is not all loss."
        )

    def _rows(self) -> list[list[str]]:
        header = ["stage", "RMS error it adds", "worst", "decisions it changes", "as floats"]
        rows = [
            [name, f"{rms:.3f}", f"{worst:.2f}", f"{changed:,}", f"{agreement:.2f}%"]
            + ([] if quality is None else [f"{quality:.4f}"])
            for name, rms, worst, changed, agreement, quality in self.stages
        ]
        return [header + [TASKS[self.task].quality_name][: len(rows[0]) - len(header)], *rows]


def measure_network(
    data: Dataset, model: NetworkModel, pixel_bits: int | None = None
) -> NetworkAccuracy:
    """Compare the stages on pictures and, where those have labels, with the truth too."""
    task, samples = TASKS[model.task], data.by_picture
    squares, worst, changed, same = np.zeros((4, len(STAGES)))
    evidence, truths, pictures, cells = [], [], 0, 0

    def staged(frame: Frame) -> Floats:
        pixels = prepared(frame.pixels, model.config, frame.bits, model.training_set.depth)
        grids = (stage_scores(model, pixels, scale) for scale in model.scales)
        return np.hstack([g.reshape(len(STAGES), -1, model.layers.outputs) for g in grids])

    for frame, scores in track(Pictures(samples, pixel_bits).each(staged), "pictures"):
        deciding, labels = model.deciding(scores), task.cell_decisions(model, scores)
        errors = np.diff(deciding, axis=0, prepend=deciding[:1]) / model.logit_unit
        squares += (errors**2).sum(axis=1)
        worst = np.maximum(worst, np.abs(errors).max(axis=1, initial=0))
        changed[1:] += (labels[1:] != labels[:-1]).sum(axis=1)
        same += (labels == labels[0]).sum(axis=1)
        pictures, cells = pictures + 1, cells + labels.shape[1]
        if found := task.evidence(model, samples[frame.path], frame_size(frame.pixels), scores):
            evidence.append(found[0])
            truths.append(found[1])
    if not cells:
        raise InputError(f"no picture holds a whole cell of {model.cell}")

    stages = [
        Stage(
            name,
            float(np.sqrt(squares[k] / cells)),
            float(worst[k]),
            int(changed[k]),
            float(100 * same[k] / cells),
            task.quality(np.array(evidence)[:, k], np.array(truths)) if truths else None,
        )
        for k, name in enumerate(STAGES)
    ]
    return NetworkAccuracy(model.task, pictures, cells, stages)


def stage_scores(model: NetworkModel, pixels: Image, scale: Fraction) -> Floats:
    """(stages, rows, columns, outputs), in the chip's units."""
    config, pixels = model.config, cropped(pixels, model.region)
    kept, grid = cell_descriptors(pixels, config, scale)
    exact = kept if config.exact else cell_descriptors(pixels, config.with_exact_words(), scale)[0]
    gain, offset = coordinate_scales(config)
    ideal, shortened, rounded = (
        values.reshape(*grid[::-1], model.layers.inputs)
        for values in (
            float_coordinates(exact) * gain + offset,
            float_coordinates(kept) * gain + offset,
            coordinates(kept),
        )
    )

    def in_floats(values: NDArray[Any], arrays: Sequence[tuple[Any, Any]]) -> Floats:
        for (weights, biases), layer in zip(arrays, model.layers, strict=True):
            sums: Floats = window_sums(values.astype(float), weights) + biases
            # The halves are what the chip's floor takes away on average.
            values = ((sums + 0.5) / 2**layer.shift - 0.5).clip(0, HIDDEN_MAXIMUM)
        return sums

    chips = [(layer.weights, layer.biases) for layer in model.layers]
    stages = [in_floats(inputs, chips) for inputs in (ideal, shortened, rounded)]
    return np.stack([in_floats(ideal, model.floats or chips), *stages, model.scores_from(rounded)])
