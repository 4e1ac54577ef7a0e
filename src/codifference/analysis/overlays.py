"""A network core's decisions, drawn on the pictures that it saw."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from codifference.golden.extract import frame_size
from codifference.golden.network.cells import grid_size
from codifference.golden.network.decisions import DecidedPictures, FrameDecisions
from codifference.golden.network.model import NetworkModel
from codifference.support.images import Image, write_image
from codifference.vision.decisions import Decisions


def overlay(model: NetworkModel, picture: Image, frames: Sequence[FrameDecisions]) -> Image:
    """`frames` are the picture's, one for each scale. A cell that gave no packet did not fire."""
    grids, quiet = {}, min(model.layers.score_range[0], model.threshold - 1)
    for frame in frames:
        columns, rows = grid_size(frame_size(picture), model.config, frame.scale)
        grids[frame.scale] = grid = np.full((rows, columns, model.layers.outputs), quiet)
        grid[frame.cells.places[:, 1], frame.cells.places[:, 0]] = frame.cells.scores
    return Decisions(model, picture, grids).drawn()


def write_overlays(output: DecidedPictures, pictures: Iterable[Image], path: Path) -> list[Path]:
    """Several pictures get `path` with their numbers."""
    count = len(output.pictures)
    paths = [path.with_stem(f"{path.stem}-{k:0{len(str(count))}}") for k in range(count)]
    paths = paths if count > 1 else [path]
    for file, picture, frames in zip(paths, pictures, output.pictures, strict=True):
        write_image(file, overlay(output.config.model, picture, frames))
    return paths
