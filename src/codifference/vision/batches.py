"""Classifying and detecting in every frame of many files. A bad file costs only its own rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from codifference.golden.network.model import NetworkModel
from codifference.golden.theta_model import ThetaModel
from codifference.support.errors import InputError, naming
from codifference.support.files import staged_folder
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image, write_image
from codifference.support.progress import track
from codifference.support.tables import write_table
from codifference.support.text import table
from codifference.vision.boxes import Detections
from codifference.vision.classifier import Classifier
from codifference.vision.model_files import Model
from codifference.vision.pictures import Fields

if TYPE_CHECKING:
    from codifference.vision.search import Search

Drawing = Callable[[], Image]
Draw = Callable[[Frame, str, Image], None]
# Gives a frame's boxes and, should it be wanted, the picture to draw them on.
Finder = Callable[[Frame], tuple[Detections, Drawing]]

_DRAWINGS = {"classes": "labels", "defects": "heat", "boxes": "boxes"}


@dataclass
class Results:
    """The rows for some pictures. `pictures.check()` raises the failures that left rows out."""

    pictures: Pictures
    key: str
    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return {self.key: [dict(zip(self.columns, row, strict=True)) for row in self.rows]}

    def summary(self) -> str:
        return table(self.columns, self.rows)

    def save(self, path: Path) -> None:
        write_table(path, self.columns, self.rows)


def classify_paths(
    model: Model, paths: Sequence[Path], pixel_bits: int | None = None, folder: Path | None = None
) -> Results:
    """A row for each frame or patch. `folder` gets the rows as CSV, and a network's drawings."""
    columns = ("file", "index", "class", "confidence")
    if isinstance(model, ThetaModel):
        from codifference.vision.patches.stacks import patch_files

        paths = patch_files(paths)
    results = Results(Pictures(paths, pixel_bits, batch=True), "results", columns)
    with _writing(results, folder, "classes.csv") as draw:
        for file, index, (name, confidence) in _answers(model, results.pictures, draw):
            results.rows.append((str(file), index, name, round(confidence, 4)))
        if not results.rows:
            results.pictures.check()
    return results


def detect_paths(
    find: Finder, paths: Sequence[Path], pixel_bits: int | None = None, folder: Path | None = None
) -> Results:
    """A row for each box. `folder` gets the rows as CSV, and each frame with its boxes drawn."""
    from codifference.vision.drawing import draw_boxes

    columns = ("image", "x", "y", "width", "height", "score")
    results = Results(Pictures(paths, pixel_bits, batch=True), "detections", (*columns, "frame"))
    with _writing(results, folder, "detections.csv") as draw:
        for frame, (found, ground) in track(results.pictures.each(find), "pictures"):
            for box, score in zip(found.boxes.tolist(), found.scores.tolist(), strict=True):
                results.rows.append((str(frame.path), *box, round(score, 4), frame.page))
            if draw:
                draw(frame, "boxes", draw_boxes(ground(), found))
        if not any(page for _, page in results.pictures.sources):
            results.columns, results.rows = columns, [row[:-1] for row in results.rows]
    return results


def model_finder(model: Model, search: "Search", name: str | None = None) -> Finder:
    """Finds a model's objects or defects, or its class `name`."""
    from codifference.vision.decisions import Decisions, sought_class
    from codifference.vision.matching import ClassFinder

    if isinstance(model, ThetaModel):
        raise InputError("a θ model classifies patches, and finds nothing; use `classify`")
    if isinstance(model, NetworkModel):
        sought_class(model, search, name)

        def decide(frame: Frame) -> tuple[Detections, Drawing]:
            decisions = Decisions.of(model, frame.pixels, frame.bits)
            ground = (lambda: frame.pixels) if model.task == "boxes" else decisions.drawn
            return decisions.boxes(search, name), ground

        return decide
    if name is not None and not isinstance(model, Classifier):
        raise InputError("the model is a detector of one kind of object, and has no classes")
    finder = ClassFinder(model, name) if isinstance(model, Classifier) else model
    return lambda frame: (finder.detect(frame.pixels, search, frame.bits), lambda: frame.pixels)


def template_finder(path: Path, search: "Search", fields: Fields) -> Finder:
    from codifference.vision.matching import check_template, find_template

    template = Pictures([path], fields.get("pixel_bits")).first
    with naming(path):
        if not template.alone:
            raise InputError("a template is one picture, and this file has several")
        check_template(template.pixels)

    def find(frame: Frame) -> tuple[Detections, Drawing]:
        if frame.depth != template.depth:
            raise InputError(f"it has {frame.depth} bits, and the template {template.depth}")
        given = {**fields, "pixel_bits": template.bits}
        return find_template(frame.pixels, template.pixels, search, **given), lambda: frame.pixels

    return find


def _answers(
    model: Model, pictures: Pictures, draw: Draw | None
) -> Iterator[tuple[Path, int, tuple[str, float]]]:
    if isinstance(model, ThetaModel):
        from codifference.vision.theta_bayes import classify_file

        for file in track(pictures.files, "files"):
            with pictures.attempt(file):
                for index, answer in enumerate(classify_file(model, file)):
                    yield file, index, answer
    elif isinstance(model, NetworkModel):
        from codifference.vision.decisions import Decisions

        decided = pictures.each(lambda frame: Decisions.of(model, frame.pixels, frame.bits))
        for frame, decisions in track(decided, "pictures"):
            if draw:
                draw(frame, _DRAWINGS[model.task], decisions.drawn())
            yield frame.path, frame.page, decisions.answer
    elif isinstance(model, Classifier):
        answers = pictures.each(lambda frame: model.classify(frame.pixels, frame.bits))
        for frame, answer in track(answers, "pictures"):
            yield frame.path, frame.page, answer
    else:
        raise InputError("the model is of the kind 'detector', not 'classifier'; use `detect`")


@contextmanager
def _writing(results: Results, folder: Path | None, name: str) -> Iterator[Draw | None]:
    """Yield a function that saves a frame's drawing in `folder`, which then gets the rows too."""
    taken: set[str] = set()

    def draw(frame: Frame, kind: str, drawn: Image) -> None:
        stem = wanted = frame.path.stem if frame.alone else f"{frame.path.stem}.{frame.page:05}"
        copy = 1
        while stem.casefold() in taken:
            stem = f"{wanted}-{(copy := copy + 1)}"
        taken.add(stem.casefold())
        write_image(scratch / f"{stem}.{kind}.png", drawn)

    if folder is None:
        yield None
    else:
        with staged_folder(folder) as scratch:
            yield draw
            results.save(scratch / name)
