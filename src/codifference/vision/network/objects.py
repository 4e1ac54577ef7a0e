"""The task of finding objects over several scales, with the box of each."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from types import MappingProxyType
from typing import Self

import numpy as np

from codifference.golden.extract import frame_size
from codifference.golden.network.cells import check_scale
from codifference.golden.network.layers import MAX_WINDOW_SIDE
from codifference.golden.network.model import MAX_SCALES, NetworkModel
from codifference.golden.network.scaler import WHOLE
from codifference.support.arrays import Integers, Values
from codifference.support.errors import InputError, naming
from codifference.support.frames import Pictures
from codifference.support.images import Image
from codifference.support.logistic import logistic, logit
from codifference.support.regions import Regions, check_regions
from codifference.support.sizes import Size
from codifference.support.text import counted
from codifference.vision.boxes import Boxes, Detections
from codifference.vision.data.dataset import Dataset
from codifference.vision.drawing import draw_boxes
from codifference.vision.metrics import Answer, BoxScores, best_threshold
from codifference.vision.network.descent import Objective
from codifference.vision.network.examples import Examples, Grid
from codifference.vision.network.frames import TrainingFrames, held_out
from codifference.vision.network.recipe import NetworkRecipe
from codifference.vision.network.task import Learnt, Scored, Task, alarm
from codifference.vision.network.views import Camera, Variation
from codifference.vision.scoring import box_scores
from codifference.vision.search import Candidates, Search

CELL = Size(8, 8)
HIDDEN = 16
_CELLS = 3_000_000
_OBJECT_VIEWS = 5000
_VIEW = 96  # cells a side
_ALIKE = Variation(
    gain=0.2, contrast=0.2, zoom=0.1, stretch=0.05, turn=0.04, mirrors=(True, False), warped=0.7
)
_SCALE_RATIO = 1.35
_SMALLEST_SCALE = 5 / WHOLE
# An edge's output counts 32nds of a pixel in cells of 8×8, and is learnt in cell sides.
_EDGE_UNIT = 256
_CANDIDATES = 20_000


@dataclass(frozen=True)
class Geometry:
    """Some scale brings every object near to `size`, the root of its area. `window` holds it."""

    cell: Size
    size: float
    window: Size
    scales: tuple[Fraction, ...]

    @classmethod
    def of(cls, objects: Regions, cell: Size) -> Self:
        small, large = np.quantile(np.sqrt(objects[:, 2] * objects[:, 3]), [0.02, 0.98])
        narrow, wide = np.quantile(np.sqrt(objects[:, 2] / objects[:, 3]), [0.1, 0.9])
        cells_a_pixel = np.array([wide, 1 / narrow]) / cell
        size = min(small, 5 * cell.pixels**0.5, MAX_WINDOW_SIDE / cells_a_pixel.max())
        sides = (np.ceil(size * cells_a_pixel + 1) // 2 * 2 + 1).clip(3, MAX_WINDOW_SIDE)
        first, last = np.clip([1.15 * size / small, size / large / 1.3], _SMALLEST_SCALE, 1)
        count = min(MAX_SCALES, int(np.ceil(np.log(first / last) / np.log(_SCALE_RATIO))) + 1)
        steps = np.unique(np.geomspace(first * WHOLE, last * WHOLE, count).round())[::-1]
        scales = tuple(Fraction(int(step), WHOLE) for step in steps)
        return cls(cell, float(size), Size(*map(int, sides)), scales)

    def grid(self, coordinates: Integers, boxes: Boxes) -> Grid:
        """Cells near the middle of an object of about the right size learn its edges.

        The others on it, and those on an object up to an octave off, are not background either.
        """
        shape, cell = coordinates.shape[:2], np.array(self.cell)
        corners = np.indices(shape)[::-1].transpose(1, 2, 0) * cell
        background, nearest = np.ones(shape, bool), np.ones(shape)
        edges, frame = np.zeros((*shape, 4), np.float32), shape[::-1] * cell
        for start, sides in boxes.reshape(-1, 2, 2):
            octaves = abs(np.log2(np.sqrt(sides.prod()) / self.size))
            if octaves >= 1 or (start > frame).any() or (start + sides < 0).any():
                continue
            offsets = np.abs(corners + cell / 2 - start - sides / 2)
            background &= (offsets > sides / 2 + cell / 4).any(axis=2)
            if (start >= -cell).all() and (start + sides <= frame + cell).all():
                reach = np.maximum(0.75 * cell, 0.3 * sides)
                distance = np.maximum((offsets / reach).max(axis=2), 2 * octaves)
                closer = distance < nearest
                nearest[closer] = distance[closer]
                edges[closer] = np.hstack([start, start + sides]) - np.tile(corners[closer], 2)
        marked = nearest < 1
        return Grid(coordinates, background & ~marked, marked, edges[marked])


class Objects(Task):
    drawing = "boxes"
    defaults = MappingProxyType({"features": "texture", "cell": CELL})

    def learn(self, frames: TrainingFrames, recipe: NetworkRecipe) -> Learnt:
        return _learn(frames, recipe)

    def answer(self, scored: Scored) -> Answer:
        return alarm(scored.model, scored.scores.values(), "none")

    def draw(self, scored: Scored) -> Image:
        found = Search().select(*_candidates(scored), frame_size(scored.image))
        return draw_boxes(scored.image, found)

    def score(self, model: NetworkModel, data: Dataset, pictures: Pictures) -> list[BoxScores]:
        return [box_scores(partial(_detect, model), data, pictures)]

    def backdrop(self, scored: Scored) -> Image:
        return scored.image

    def candidates(self, scored: Scored, label: int, search: Search) -> Candidates:
        return _candidates(scored)


def _learn(frames: TrainingFrames, recipe: NetworkRecipe) -> Learnt:
    """Whatever is not marked is taken as background."""
    config, marked = frames.config, frames.data.boxes
    boxes = [marked[sample.picture] for sample in frames.samples]
    for sample, size, regions in zip(frames.samples, frames.sizes, boxes, strict=True):
        with naming(sample.picture):
            check_regions(regions, size)
    full = [number for number, regions in enumerate(boxes) if len(regions)]
    held = held_out(full) and held_out(full) | held_out(sorted({*range(len(frames))} - {*full}))
    objects = np.concatenate([boxes[number] for number in full if number not in held])
    geometry = Geometry.of(objects, config.cell)
    check_scale(geometry.scales[-1], config)
    window = recipe.window_or(geometry.window)

    camera = Camera(config, _ALIKE, random := np.random.default_rng(recipe.seed))
    scales = np.array(geometry.scales, float)
    # Each view is seen at every scale, and this many of its cells are then one at full scale.
    cells = recipe.budget(_CELLS) / (len(frames) - len(held)) / (scales**2).sum()
    grids: list[Grid] = []
    for number, image in frames.read("views"):
        if number in held:
            continue
        for view in camera.scattered(image, int(_VIEW / scales[0]), cells):
            pixels = view.of(image)
            for scale in geometry.scales:
                seen = view.boxes(boxes[number]) * float(scale)
                grids.append(geometry.grid(camera.cells(pixels, scale), seen))
        copies = camera.about(recipe.budget(_OBJECT_VIEWS) * len(boxes[number]) / len(objects))
        for start, sides in random.choice(boxes[number], copies).reshape(-1, 2, 2):
            misfits = np.log(np.sqrt(sides.prod()) * scales / geometry.size) + random.normal(0, 0.2)
            scale = geometry.scales[np.abs(misfits).argmin()]
            cell = np.divide(config.cell, float(scale))
            middle = start + sides / 2 + random.uniform(-1, 1, 2) * cell
            view = camera.near(image, middle, np.add(window, 6) * cell)
            seen = view.boxes(boxes[number]) * float(scale)
            grids.append(geometry.grid(camera.cells(view.of(image), scale), seen))

    examples = Examples(grids, window)
    if not len(examples.marked):
        raise InputError(f"the boxes do not suit cells of {config.cell}; try another cell")
    if not len(examples.background):
        raise InputError("the boxes fill their pictures; a detector needs background to learn from")
    side = 1 << round(np.log2(config.cell.pixels) / 2)
    examples.targets /= side
    usual = tuple(examples.targets.mean(axis=0))
    objective = Objective(examples, _slopes, hard=0.7, extras=usual, extra_unit=_EDGE_UNIT)
    box_shift = (_EDGE_UNIT // side).bit_length() - 1
    job = {"task": "boxes", "classes": ("object",), "scales": geometry.scales}
    model = recipe.learn(objective, HIDDEN, config, box_shift=box_shift, **job)
    # The shift rounds down.
    model.layers[-1].biases[1:] += (1 << box_shift) // 2
    source = f"{counted(sum(map(len, boxes)), 'box')} in {counted(len(frames), 'picture')}"
    if not held:
        return Learnt(model, source)

    def tried(model: NetworkModel) -> BoxScores:
        search = Search(limit=10 + 2 * max(map(len, boxes)), min_score=0)
        found = (
            (_detect(model, image, search, config.pixel_bits), boxes[number])
            for number, image in frames.read("held out")
            if number in held
        )
        return BoxScores.of(found, 0.5)

    first = tried(model)
    if first.right.any():
        scores = model.logit_unit * logit(first.scores, 1e-12)
        cut = best_threshold(scores, first.right, first.objects - first.right.sum())
        model = model.replace(threshold=int(np.floor(cut)))
    return Learnt(model, source, counted(len(held), "picture"), tried(model))


def _candidates(scored: Scored) -> Candidates:
    model, grids = scored.model, scored.scores.items()
    boxes = np.vstack([model.boxes(grid, scale).reshape(-1, 4) for scale, grid in grids])
    scores = np.vstack([grid.reshape(-1, grid.shape[-1]) for _, grid in grids])
    # Ranked by the integers, which still differ where confidences have reached 1.
    best = np.argsort(-scores[:, 0], kind="stable")[:_CANDIDATES]
    return boxes[best], model.confidence(scores[best])


def _detect(model: NetworkModel, image: Image, search: Search, bits: int | None) -> Detections:
    return search.select(*_candidates(Scored.of(model, image, bits)), frame_size(image))


def _slopes(outputs: Values, truth: Values) -> Values:
    """The edges are drawn to the true ones, and the score to how well their box already fits."""
    edges = outputs[:, 1:]
    sides, own = truth[:, 2:] - truth[:, :2], (edges[:, 2:] - edges[:, :2]).clip(min=0.1)
    shared = np.minimum(edges[:, 2:], truth[:, 2:]) - np.maximum(edges[:, :2], truth[:, :2])
    area = shared.clip(min=0).prod(axis=1)
    overlap = area / (own.prod(axis=1) + sides.prod(axis=1) - area)
    worth = ((overlap - 0.3) / 0.4).clip(0, 1)
    # Huber's loss on each edge's error, as a share of the box's side.
    lengths = np.tile(sides, 2)
    pulls = (8 * (edges - truth) / lengths).clip(-1, 1) * 4 / lengths
    return np.column_stack([logistic(outputs[:, 0]) - worth, pulls])
