"""A trained detector of one kind of object.

A linear filter on the grid of cell descriptors proposes boxes at every scale. One small network
then moves each box onto the object, and another judges it.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from codifference.golden.config import Config
from codifference.golden.config_file import config_from_toml, config_to_toml
from codifference.support.archives import write_archive
from codifference.support.arrays import Values
from codifference.support.images import Image
from codifference.support.logistic import logistic
from codifference.vision.blas import one_blas_thread
from codifference.vision.boxes import Boxes, Detections, moved
from codifference.vision.cell_window import CellWindow
from codifference.vision.metrics import BoxScores
from codifference.vision.model_files import opened_model, record_arrays, stored_record
from codifference.vision.perceptron import Perceptron
from codifference.vision.pictures import prepared
from codifference.vision.pyramid import Pyramid
from codifference.vision.search import Search
from codifference.vision.window_search import best_candidates, box_sizes

KIND = "detector"
VERSION = 1
PROPOSALS = 60
MOVES = 2
_LARGEST_STEP = 0.7


@dataclass(frozen=True, eq=False)
class Proposer:
    """The linear filter, and the box sizes that it tries."""

    weights: Values
    shapes: Values  # (aspects, 2): width and height of the smallest box of each shape

    def propose(self, pyramid: Pyramid, window: CellWindow, search: Search, count: int) -> Boxes:
        sizes = box_sizes(self.shapes, pyramid.frame, search.scales or (1, np.inf), 3)
        at_size = partial(window.filtered, pyramid, self.weights, count)
        return best_candidates(at_size, list(sizes), count)[0]


@dataclass(frozen=True, eq=False)
class Detector:
    config: Config
    window: CellWindow
    proposer: Proposer
    mover: Perceptron
    judge: Perceptron
    darkest: int = 16  # the fewest bits that a training picture used
    trial: BoxScores | None = None  # what training measured on held-out pictures; not stored

    @one_blas_thread()
    def detect(
        self, image: Image, search: Search | None = None, pixel_bits: int | None = None
    ) -> Detections:
        """`pixel_bits` is the picture's depth, for when it may not be the model's."""
        search = search or Search()
        pyramid = Pyramid(prepared(image, self.config, pixel_bits, self.darkest), self.config)
        count = PROPOSALS + 3 * (search.limit - 1)
        boxes = self.proposer.propose(pyramid, self.window, search, count)
        boxes = refined(pyramid, self.window, self.mover, boxes)
        odds = self.judge(self.window.vectors(pyramid, boxes))[:, 0]
        return search.select(boxes, logistic(odds.astype(float)), pyramid.frame)

    def trial_summary(self) -> str:
        if self.trial is None:
            return "too few pictures have boxes to hold any out, so the threshold is untried"
        return f"a trial on held-out pictures, which set the threshold:\n{self.trial.summary()}"

    def save(self, path: Path | str) -> None:
        arrays: dict[str, Values] = {}
        for name in ("window", "proposer", "mover", "judge"):
            arrays |= record_arrays(name, getattr(self, name))
        metadata = {"config": config_to_toml(self.config), "darkest": self.darkest}
        write_archive(path, KIND, VERSION, metadata, arrays)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        with opened_model(path, KIND, VERSION) as archive:
            model = cls(
                config_from_toml(archive.metadata["config"]),
                stored_record(archive, "window", CellWindow),
                stored_record(archive, "proposer", Proposer),
                stored_record(archive, "mover", Perceptron),
                stored_record(archive, "judge", Perceptron),
                int(archive.metadata.get("darkest", 16)),
            )
            # A trial shows whether the arrays fit the configuration and the window.
            trial = model.proposer.weights.reshape(1, model.window.inputs(model.config))
            outputs = (model.mover(trial).size, model.judge(trial).size)
            if outputs != (4, 1) or model.proposer.shapes.reshape(-1, 2).min() < 1:
                raise ValueError
        return model


def refined(pyramid: Pyramid, window: CellWindow, mover: Perceptron, boxes: Boxes) -> Boxes:
    for _ in range(MOVES):
        steps = mover(window.vectors(pyramid, boxes))
        boxes = moved(boxes, steps.clip(-_LARGEST_STEP, _LARGEST_STEP))
    return boxes
