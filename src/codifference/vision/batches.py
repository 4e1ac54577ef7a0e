"""Classifying and detecting in every frame of many files. A bad file costs only its own rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from codifference.support.errors import InputError, naming
from codifference.support.files import staged_folder
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image, write_image
from codifference.support.progress import track
from codifference.support.tables import write_table
from codifference.support.text import listed, table
from codifference.vision.boxes import Detections
from codifference.vision.model import Draw, Finder, Model
from codifference.vision.pictures import Fields
from codifference.vision.search import Search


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


@dataclass
class BoxResults(Results):
    cut: list[str] = field(default_factory=list)  # the frames that had more boxes than the limit

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"cut_by_limit": self.cut}

    def summary(self) -> str:
        if not self.rows:
            return "nothing scored enough; --min-score 0 shows the best boxes"
        more = f"\n--limit cut the list: more boxes scored enough in {listed(self.cut, 3)}"
        return super().summary() + more * bool(self.cut)


def classify_paths(
    model: Model, paths: Sequence[Path], pixel_bits: int | None = None, folder: Path | None = None
) -> Results:
    """A row for each frame or patch. `folder` gets the rows as CSV, and a network's drawings."""
    columns = ("file", "index", "class", "confidence")
    results = Results(model.pictures(paths, pixel_bits), "results", columns)
    with _writing(results, folder, "classes.csv") as draw:
        for file, index, answer in model.classify_all(results.pictures, draw):
            row = str(file), index, answer.name, round(answer.confidence, 4)
            results.rows.append((*row, *answer.details.values()))
            results.columns = (*columns, *answer.details)
        if not results.rows:
            results.pictures.check()
    return results


def detect_pictures(find: Finder, pictures: Pictures, folder: Path | None = None) -> BoxResults:
    """A row for each box. `folder` gets the rows as CSV, and each frame with its boxes drawn."""
    from codifference.vision.drawing import draw_boxes

    columns = ("image", "x", "y", "width", "height", "score")
    results = BoxResults(pictures, "detections", (*columns, "frame"))
    classes: list[str] = []
    with _writing(results, folder, "detections.csv") as draw:
        searched = pictures.each(lambda frame: find(frame.pixels, frame.bits))
        for frame, (found, backdrop) in track(searched, "pictures"):
            for box, score in zip(found.boxes.tolist(), found.scores.tolist(), strict=True):
                results.rows.append((str(frame.path), *box, round(score, 4), frame.page))
            classes += found.classes
            results.cut += [frame.name] * found.cut
            if draw:
                draw(frame, "boxes", draw_boxes(backdrop() if backdrop else frame.pixels, found))
        if not any(page for _, page in pictures.sources):
            results.columns, results.rows = columns, [row[:-1] for row in results.rows]
        if classes:
            results.columns += ("class",)
            results.rows = [(*row, name) for row, name in zip(results.rows, classes, strict=True)]
    return results


def template_finder(path: Path, search: Search, fields: Fields) -> Finder:
    from codifference.vision.matching import check_template, find_template

    template = Pictures([path], fields.get("pixel_bits")).first
    with naming(path):
        if not template.alone:
            raise InputError("a template is one picture, and this file has several")
        check_template(template.pixels)

    def find(image: Any, bits: int | None) -> tuple[Detections, None]:
        if (depth := bits or 16) != template.depth:
            raise InputError(f"it has {depth} bits, and the template {template.depth}")
        given = {**fields, "pixel_bits": template.bits}
        return find_template(image, template.pixels, search, **given), None

    return find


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
