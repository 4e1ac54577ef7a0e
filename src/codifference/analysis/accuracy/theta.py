"""What a θ core's word lengths cost: its decisions and scores against the float model's."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from codifference.analysis.accuracy.report import PageReport
from codifference.golden.theta_decisions import ThetaConfig, check_pixels, decide
from codifference.golden.theta_model import BIN_COUNTS
from codifference.support.arrays import Indices
from codifference.support.errors import InputError
from codifference.support.progress import track
from codifference.support.text import render, table
from codifference.vision.data.dataset import Dataset
from codifference.vision.patches.stacks import Patches, join_patches, read_patch_file
from codifference.vision.scoring import class_numbers
from codifference.vision.theta_bayes import log_odds

TABLE_BITS = (2, 3, 4, 5, 6, 8, 10, 12)


class Agreement(NamedTuple):
    """One core against the float model, which keeps its own bins. Shares are percentages."""

    bins: int
    table_bits: int
    table_size: int
    # Decisions that are the float model's.
    agreement: float
    # Of the log odds that the core gives for its class against the runner-up.
    max_abs_error: float
    rms_error: float
    # Decisions that are right, if the patches' classes are known.
    accuracy: float | None


@dataclass(frozen=True)
class ThetaAccuracy(PageReport):
    patches: int
    float_bins: int
    float_accuracy: float | None
    chosen: Agreement
    # One word length varied, with the other as chosen.
    by_table_bits: list[Agreement]
    by_bins: list[Agreement]

    def as_dict(self) -> dict[str, Any]:
        return {
            "patches": self.patches,
            "float_bins": self.float_bins,
            "float_accuracy": self.float_accuracy,
            **self.chosen._asdict(),
            "by_table_bits": [row._asdict() for row in self.by_table_bits],
            "by_bins": [row._asdict() for row in self.by_bins],
        }

    def summary(self) -> str:
        parts = [self._headline()]
        for title, _, rows in self._sweeps():
            header, *cells = _cells(rows)
            parts += [f"{title}:", table(header, cells)]
        return "\n\n".join(parts)

    def page(self) -> str:
        sweeps = [
            (title, _cells(rows), _plot(rows, field)) for title, field, rows in self._sweeps()
        ]
        return render(
            __package__, "model_accuracy.html.jinja", headline=self._headline(), sweeps=sweeps
        )

    def _headline(self) -> str:
        chosen, accuracy = self.chosen, self.float_accuracy
        return (
            f"With {chosen.bins} bins and {chosen.table_bits}-bit tables, the core decides "
            f"{chosen.agreement:.1f}% of {self.patches:,} patches as the float model does, and its "
            f"score is off by at most {chosen.max_abs_error:.2f} in log odds. The float model has "
            f"{self.float_bins} bins{'' if accuracy is None else f' and is {accuracy:.1f}% right'}."
        )

    def _sweeps(self) -> list[tuple[str, str, list[Agreement]]]:
        return [
            ("Other table bits", "table_bits", self.by_table_bits),
            ("Other bins", "bins", self.by_bins),
        ]


def read_samples(data: Dataset, config: ThetaConfig) -> tuple[Patches, Indices | None]:
    """The patches in files, and their classes if each file has one of the model's."""
    model, number = config.model, class_numbers(config.model.classes)
    stacks = [read_patch_file(sample.picture, model.size) for sample in data.samples]
    labels = [number(sample.label) for sample in data.samples]
    truth = np.repeat(labels, [len(stack) for stack in stacks])
    return join_patches(stacks), None if len(model.classes) in labels else truth


def measure_theta(
    patches: Patches, config: ThetaConfig, truth: Indices | None = None
) -> ThetaAccuracy:
    """Compare the core, and its neighbours in table bits and in bins, with the float model."""
    stack, model = check_pixels(patches, config), config.trained
    odds = log_odds(model, stack)
    floats, ranked = odds.argmax(axis=1), np.sort(odds, axis=1)

    def right(labels: Indices) -> float | None:
        return None if truth is None else 100 * float(np.mean(labels == truth))

    def compare(core: ThetaConfig) -> Agreement:
        score, label, _ = decide(stack, core)
        # Negative where the core chose another class, so that such an error counts in full.
        margins = odds[np.arange(len(odds)), label] - np.where(label == floats, *ranked.T[-2:])
        errors = np.ldexp(score, -core.fraction_bits) - margins
        return Agreement(
            *(core.bins, core.table_bits, core.table_size),
            agreement=100 * float(np.mean(label == floats)),
            max_abs_error=float(np.abs(errors).max()),
            rms_error=float(np.sqrt(np.mean(errors**2))),
            accuracy=right(label),
        )

    def sweep(pairs: list[tuple[int, int]]) -> list[Agreement]:
        rows = []
        for bins, bits in track(pairs, "word lengths"):
            try:
                core = ThetaConfig(model, bins, bits, config.pixel_bits)
            except InputError:
                continue  # Past the limits: there is no such core.
            rows.append(compare(core))
        return rows

    return ThetaAccuracy(
        len(stack),
        model.bins,
        right(floats),
        compare(config),
        sweep([(config.bins, bits) for bits in sorted({*TABLE_BITS, config.table_bits})]),
        sweep([(bins, config.table_bits) for bins in BIN_COUNTS]),
    )


def _cells(rows: list[Agreement]) -> list[list[object]]:
    header = ["bins", "table bits", "bits in all", "as float", "largest error", "RMS error"]
    labelled = rows[0].accuracy is not None
    cells = (
        [*row[:3], f"{row.agreement:.1f}%", f"{row.max_abs_error:.2f}", f"{row.rms_error:.2f}"]
        + ([f"{row.accuracy:.1f}%"] if labelled else [])
        for row in rows
    )
    return [[*header, *["right"] * labelled], *cells]


def _plot(rows: list[Agreement], field: str) -> str:
    from codifference.analysis.accuracy import plots  # Matplotlib is slow to import

    figure, axes = plots.panels(2, height=2.8)
    steps = [str(getattr(row, field)) for row in rows]
    axes[0].plot(steps, [row.agreement for row in rows], "o-", color=plots.INK)
    axes[1].plot(steps, [row.rms_error for row in rows], "o-", color=plots.INK)
    for axis, label in zip(axes, ("decisions as float, %", "RMS error of the score"), strict=True):
        axis.set(xlabel=field.replace("_", " "), ylabel=label)
        axis.grid(color=plots.PALE)
    return plots.embedded(figure)
