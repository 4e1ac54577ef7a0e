"""An evaluation as one self-contained page: the trade-off, and the pictures that went wrong."""

import base64
import json
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from codifference.analysis.accuracy import plots
from codifference.golden.extract import frame_size
from codifference.support.files import staged_folder, write_text
from codifference.support.images import Image
from codifference.support.text import render
from codifference.vision.drawing import outlined
from codifference.vision.evaluation import Evaluation
from codifference.vision.metrics import Source, TradeOff

# Under each heading, so many mistakes are shown, and the rest are only named.
_SHOWN = 24
_THUMBNAIL_SIDE = 480
# The table has a row for each of these shares of false alarms.
_LEVELS = (0, 0.01, 0.02, 0.05, 0.1, 0.2)


def write_evaluation(found: Evaluation, folder: Path | str) -> list[Path]:
    """evaluation.html, and its figures as evaluation.json."""
    mistakes = {heading: own for part in found.parts for heading, own in part.mistakes().items()}
    curves = [curve for part in found.parts if (curve := part.trade_off())]
    page = render(
        plots.__package__,
        "evaluation.html.jinja",
        summary=found.summary(),
        curves=[(_plot(curve), _rows(curve)) for curve in curves],
        mistakes=mistakes,
        shown=_SHOWN,
        pictures=_pictures(found, (m.source for own in mistakes.values() for m in own[:_SHOWN])),
        marked=any(sample.located for sample in found.data.samples),
    )
    figures = json.dumps(found.as_dict(), indent=2) + "\n"
    texts = {"evaluation.html": page, "evaluation.json": figures}
    with staged_folder(folder) as scratch:
        for name, text in texts.items():
            write_text(scratch / name, text)
    return [Path(folder) / name for name in texts]


def _plot(curve: TradeOff) -> str:
    figure, (by_threshold, against) = plots.panels(2)
    (cost, costs), (gain, gains) = curve.shares.items()
    for name, shares in curve.shares.items():
        by_threshold.step(curve.thresholds, 100 * shares, label=name)
    by_threshold.axvline(curve.chosen, color="grey", linestyle=":", label="the model's threshold")
    by_threshold.set(xlabel="threshold", ylabel="%", ylim=(-2, 102))
    by_threshold.legend(frameon=False)
    chosen = curve.thresholds == curve.chosen
    against.plot(100 * costs, 100 * gains, color=plots.INK)
    against.plot(100 * costs[chosen], 100 * gains[chosen], "o", color=plots.INK)
    against.set(xlabel=f"{cost}, %", ylabel=f"{gain}, %", xlim=(-2, 102), ylim=(-2, 102))
    return plots.embedded(figure)


def _rows(curve: TradeOff) -> list[list[str]]:
    """The model's threshold, and the lowest that keeps within each of `_LEVELS`."""
    costs = next(iter(curve.shares.values()))
    places = {int(np.argmax(costs <= level)) for level in _LEVELS if (costs <= level).any()}
    chosen = int(np.searchsorted(curve.thresholds, curve.chosen))
    rows = [
        [f"{curve.thresholds[k]:g}" + " (the model's)" * (k == chosen)]
        + ["–" if np.isnan(shares[k]) else f"{shares[k]:.1%}" for shares in curve.shares.values()]
        for k in sorted({*places, chosen}, reverse=True)
    ]
    return [["threshold", *curve.shares], *rows]


def _pictures(found: Evaluation, sources: Iterable[Source]) -> dict[Source, str]:
    wanted, samples, pictures = set(sources), found.data.by_picture, {}
    files = dict.fromkeys(file for file, _ in wanted)
    for frame in found.model.pictures(files, found.pictures.bits) if files else ():
        if (frame.path, frame.page) in wanted:
            drawn = found.model.drawn(frame.pixels, frame.bits)
            if samples[frame.path].located:
                marks = samples[frame.path].defects(frame_size(frame.pixels))
                drawn = drawn if marks is None else outlined(drawn, marks)
            pictures[frame.path, frame.page] = _embedded(drawn)
    return pictures


def _embedded(drawn: Image) -> str:
    if (scale := _THUMBNAIL_SIDE / max(drawn.shape)) < 1:
        size = np.ceil(np.multiply(frame_size(drawn), scale)).astype(int).tolist()
        drawn = cv2.resize(drawn, size, interpolation=cv2.INTER_AREA)
    _, data = cv2.imencode(".jpg", drawn[..., ::-1])
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()
