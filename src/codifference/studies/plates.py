"""The co-difference paper's plate experiment, and how often `detect` finds the plate.

Every third photograph is held out. The split is fixed, so that no setting can have been tuned on
photographs that another seed tests; a seed draws the negatives and the networks' first weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from codifference.golden.config import CHOICES, Config
from codifference.golden.extract import frame_size
from codifference.golden.model import model_image
from codifference.support.arrays import Floats
from codifference.support.errors import InputError
from codifference.support.files import staged_file
from codifference.support.logistic import logistic
from codifference.support.regions import Regions
from codifference.support.sizes import Size
from codifference.support.text import table
from codifference.vision.boxes import overlaps
from codifference.vision.coordinates import varying_entries
from codifference.vision.data.dataset import Dataset
from codifference.vision.detector_training import Marked, marked_pictures, train_detector
from codifference.vision.evaluation import evaluate
from codifference.vision.perceptron import Perceptron
from codifference.vision.pictures import config_for, training_pictures

NEGATIVES = 20
_UNITS = 16


class Roc(NamedTuple):
    area: float
    false_alarms: Floats
    hits: Floats


@dataclass(frozen=True)
class PlateStudy:
    """For each operator: a curve for each seed, and what its detector scored."""

    held_out: int
    curves: dict[str, list[Roc]]
    detected: dict[str, dict[str, Any]]

    def as_dict(self) -> dict[str, Any]:
        areas = {name: [curve.area for curve in curves] for name, curves in self.curves.items()}
        return {
            "held_out": self.held_out,
            "auc": {name: float(np.mean(values)) for name, values in areas.items()},
            "auc_spread": {name: float(np.std(values)) for name, values in areas.items()},
            "found": {name: 100 * found["best_box"] for name, found in self.detected.items()},
            "detector": self.detected,
        }

    def summary(self) -> str:
        figures = self.as_dict()
        header = ["operator", "area under the ROC curve", f"plate found, % of {self.held_out}"]
        rows = (
            [name, f"{area:.4f} ± {figures['auc_spread'][name]:.4f}", *self._percents(name)]
            for name, area in figures["auc"].items()
        )
        return table([*header, "recall, %", "precision, %"], rows)

    def _percents(self, operator: str) -> Iterator[str]:
        for key in ("best_box", "recall", "precision"):
            yield f"{100 * (self.detected[operator][key] or 0):.1f}" if self.detected else "not run"

    def plot(self, path: Path | str) -> None:
        """Draw the ROC curves, one line for each seed."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(5.5, 4.2), layout="constrained")
        axes = figure.subplots()
        for index, (name, area) in enumerate(self.as_dict()["auc"].items()):
            for curve in self.curves[name]:
                (line,) = axes.plot(curve.false_alarms, curve.hits, f"C{index}", alpha=0.6)
            line.set_label(f"{name}, area {area:.3f}")
        axes.set_xscale("symlog", linthresh=1e-3, linscale=0.3)
        axes.set(xlim=(0, 1), ylim=(0, 1.01), xlabel="false alarms", ylabel="plates accepted")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        with staged_file(path) as scratch:
            figure.savefig(scratch, dpi=130)


def split_photographs(marked: Marked) -> tuple[Marked, Marked]:
    """The photographs that train, and those held out."""
    training = {path: marked[path] for index, path in enumerate(marked) if index % 3 != 2}
    held_out = {path: boxes for path, boxes in marked.items() if path not in training}
    if not all(any(map(len, part.values())) for part in (training, held_out)):
        raise InputError("the study needs at least three photographs, with plates in both parts")
    return training, held_out


def plate_curves(marked: Marked, seeds: int, **fields: Any) -> dict[str, list[Roc]]:
    """The paper's classifier: the entries that vary feed a network with an output in [−1, 1]."""
    pictures = training_pictures(marked, fields)
    base = config_for(pictures.first.depth, "plate", fields)
    configs = [base.replace(operator=operator) for operator in CHOICES["operator"]]
    randoms = [np.random.default_rng(seed) for seed in range(seeds)]
    training, held_out = (
        _samples(part, pictures.bits, configs, randoms) for part in split_photographs(marked)
    )
    curves: dict[str, list[Roc]] = {config.operator: [] for config in configs}
    for operator, seed in training:
        network = Perceptron.fit(*training[operator, seed], seed=seed, units=_UNITS)
        values, truth = held_out[operator, seed]
        outputs = logistic(network(values)[:, 0])
        curves[operator].append(Roc(roc_auc_score(truth, outputs), *roc_curve(truth, outputs)[:2]))
    return curves


def detector_scores(marked: Marked, seed: int = 0, **fields: Any) -> dict[str, Any]:
    """What `evaluate` gives for the held-out photographs."""
    training, held_out = split_photographs(marked)
    detector = train_detector(training, seed, **fields)
    found = evaluate(detector, Dataset.of_boxes(held_out), pixel_bits=fields.get("pixel_bits"))
    return found.parts[0].as_dict()


def study_plates(marked: Marked, seeds: int, *, detect: bool = True, **fields: Any) -> PlateStudy:
    """Curves for each seed, and one detector, under both operators."""
    curves = plate_curves(marked, seeds, **fields)
    found = {
        operator: detector_scores(marked, 0, **fields | {"operator": operator})
        for operator in curves
        if detect
    }
    return PlateStudy(len(split_photographs(marked)[1]), curves, found)


def _samples(
    marked: Marked, bits: int | None, configs: list[Config], randoms: list[np.random.Generator]
) -> dict[tuple[str, int], tuple[Floats, np.ndarray]]:
    """For each operator and seed: the values of plates and of negatives, and which are plates."""
    parts: dict[tuple[str, int], list[tuple[Floats, np.ndarray]]] = {}
    for pixels, plates in marked_pictures(marked, bits, configs[0], "photographs"):
        for seed, random in enumerate(randoms):
            boxes = np.vstack([plates, _negatives(frame_size(pixels), plates, random)])
            truth = np.arange(len(boxes)) < len(plates)
            for config in configs:
                values = varying_entries(model_image(pixels, boxes, config).matrices, config)
                parts.setdefault((config.operator, seed), []).append((values, truth))
    joined = {}
    for key, pieces in parts.items():
        values, truth = map(np.concatenate, zip(*pieces, strict=True))
        if truth.all():
            raise InputError("the plates fill their photographs, which leaves no negatives")
        joined[key] = values, truth
    return joined


def _negatives(frame: Size, plates: Regions, random: np.random.Generator) -> Regions:
    """Random boxes of the plates' own sizes that touch no plate."""
    sides = np.tile(plates[:, 2:], (5 * NEGATIVES, 1))
    boxes = np.hstack([random.integers(0, frame - sides + 1), sides])
    clear: Regions = boxes[~overlaps(boxes, plates).any(axis=1)]
    return clear[: NEGATIVES * len(plates)]
