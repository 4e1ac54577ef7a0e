"""An accuracy measurement as text, as JSON and as one self-contained page."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from codifference.analysis.accuracy.measure import Comparison
from codifference.support.files import staged_folder, write_text
from codifference.support.text import render, table

Rows = list[list[str]]


class PageReport(ABC):
    """What `accuracy` gives for any kind of core."""

    @abstractmethod
    def as_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def summary(self) -> str: ...

    @abstractmethod
    def page(self) -> str:
        """Self-contained HTML."""

    def save(self, folder: Path | str) -> list[Path]:
        figures = json.dumps(self.as_dict(), indent=2, allow_nan=False)
        texts = {"accuracy.html": self.page(), "accuracy.json": figures + "\n"}
        with staged_folder(folder) as scratch:
            for name, text in texts.items():
                write_text(scratch / name, text)
        return [Path(folder) / name for name in texts]


class AccuracyReport(PageReport):
    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self._figures = comparison, comparison.as_dict()

    def as_dict(self) -> dict[str, Any]:
        return self._figures

    def summary(self) -> str:
        tables = (table(rows[0], rows[1:]) for rows in (self.error_rows(), self.stage_rows()))
        return "\n\n".join([self.headline(), *tables, "\n".join(self.findings())])

    def page(self) -> str:
        from codifference.analysis.accuracy import plots

        comparison, figures = self.comparison, self._figures
        return render(
            __package__,
            "accuracy.html.jinja",
            report=self,
            figures=figures,
            embed=plots.embedded,
            maps=[(found, plots.error_map(found, comparison.config)) for found in comparison.maps],
            distributions=plots.distributions(comparison),
            ratios=plots.signal_to_noise(figures["snr_db"], comparison.config),
            stages=plots.stages(figures["stages"]),
            ranges=plots.ranges(figures["ranges"]),
        )

    def headline(self) -> str:
        comparison = self.comparison
        source = "The simulated Verilog" if comparison.simulated else "The bit-accurate model"
        pictures = f"{comparison.pictures:,} picture{'s' * (comparison.pictures > 1)}"
        reference = "the float reference"
        if comparison.config.running:
            source, reference = f"{source} with running means", f"{reference} with exact ones"
        return (
            f"{source} against {reference}, on {comparison.regions:,} cells of "
            f"{comparison.config.cell} in {pictures}."
        )

    def error_rows(self) -> Rows:
        rows = [["error", "median", "99th percentile", "worst", "where the worst is"]]
        for key, label, spell in (
            ("absolute", "absolute, of an entry", "{:.3g}".format),
            ("relative", "relative, of a matrix", percent),
            ("distance", "distance D to float", "{:.3g}".format),
        ):
            found = self._figures[key]
            figures = (spell(found[name]) for name in ("median", "p99", "worst"))
            rows.append([label, *figures, _place(found.get("worst_at"))])
        return rows

    def stage_rows(self) -> Rows:
        stages = self._figures["stages"].items()
        rows = ([name, f"{found['rms']:.3g}", f"{found['worst']:.3g}"] for name, found in stages)
        return [["stage", "RMS error it adds", "worst"], *rows]

    def range_rows(self) -> Rows:
        def spell(value: Any) -> str:
            return f"{value:.6g}" if isinstance(value, float) else str(value)

        rows = ([spell(value) for value in row.values()] for row in self._figures["ranges"])
        return [["signal", "least", "greatest", "bits used", "bits provided"], *rows]

    def findings(self) -> list[str]:
        figures = self._figures
        lines = [f"Over all cells, the error is {percent(figures['overall_relative_error'])} of S."]
        if self.comparison.config.exact:
            lines.append("Every word is exact, so what differs is the rounding of floats.")
        elif ratios := {name: db for name, db in figures["snr_db"].items() if db is not None}:
            noisiest = min(ratios, key=ratios.__getitem__)
            lines.append(f"The noisiest entry is {noisiest}, at {ratios[noisiest]:.1f} dB.")
        if saturated := figures["saturated_regions"]:
            lines.append(f"The output saturated in {saturated:,} of the cells.")
        clipped = [
            f"{percent(found['percent'] / 100)} of {name}"
            for name, found in figures["clipped_values"].items()
            if found["count"]
        ]
        if clipped:
            lines.append(f"Clipped: {', '.join(clipped)}.")
        if not saturated and not clipped:
            lines.append("Nothing saturated.")
        if found := figures["neighbours"]:
            lines.append(
                f"Among {found['regions']:,} cells, the nearest neighbour changes for "
                f"{found['changed_percent']:.1f}%."
            )
        if found := figures["classification"]:
            lines.append(
                f"Of {found['test_regions']:,} held-out cells in {found['classes']} classes, "
                f"{found['k']}-NN gets {found['fixed']:.1f}% right in fixed point, "
                f"{found['float']:.1f}% in float and {found['covariance']:.1f}% with covariance."
            )
        return lines


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 1 else f"{100 * share:.3g}%"


def _place(where: dict[str, Any] | None) -> str:
    if where is None:
        return ""
    entry = f", entry {where['entry']}" if "entry" in where else ""
    return f"{where['picture']} at ({where['x']}, {where['y']}){entry}"
