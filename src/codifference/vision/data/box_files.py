"""Finding the files of boxes, and giving each box to its picture."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath

import numpy as np

from codifference.support.errors import InputError
from codifference.support.folders import best_matches, folded, list_folder
from codifference.support.frames import Pictures
from codifference.support.images import picture_size
from codifference.support.text import counted
from codifference.vision.data.box_formats import (
    BOX_TABLE,
    Box,
    BoxFile,
    Entry,
    class_names,
    lists_classes,
    read_box_file,
)
from codifference.vision.data.dataset import Sample
from codifference.vision.data.inventory import Inventory, may_hold_boxes, parent_of
from codifference.vision.data.names import absolute_parts, plain_split, says_labels, split_word
from codifference.vision.data.pairing import Pairing

# Left, top, right and bottom, in whole pixels.
Edges = tuple[int, ...]


@dataclass
class FoundBoxes:
    """The samples in the order of their files and rows."""

    samples: dict[Path, Sample] = field(default_factory=dict)
    splits: dict[Path, str] = field(default_factory=dict)  # as the name of a file of boxes has it
    name_files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def take_boxes(inventory: Inventory) -> FoundBoxes:
    """Take the files of boxes out of `inventory`, which gains the pictures that they name."""
    reader = _Reader(inventory)
    reader.read(inventory.others, given=True)
    if not reader.files:
        for listing in inventory.labels_beside():
            reader.read(listing.others, given=False)
    return reader.finish()


class _Reader:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.boxes: dict[Path, dict[Edges, str]] = {}
        self.files: dict[Path, dict[Path, None]] = {}  # by picture
        self.found = FoundBoxes()
        self.repeated = self.flat = 0
        self.yolo_folders: set[Path] = set()
        self.name_list = cache(self._name_list)

    @cached_property
    def pairing(self) -> Pairing:
        """Where only labels were given, their pictures lie with them or one folder up."""
        pictures = dict(self.inventory.pictures)
        for given in set(self.inventory.given) - set(pictures.values()):
            folder = given if given.is_dir() else given.parent
            for name in absolute_parts(folder)[:-3:-1]:
                if says_labels(name):
                    folder = parent_of(
                        folder if name == absolute_parts(folder)[-1] else folder.parent
                    )
                    break
            pictures = dict.fromkeys(list_folder(folder).pictures, folder) | pictures
        return Pairing(pictures)

    def read(self, files: Iterable[Path], *, given: bool) -> None:
        files = [file for file in files if may_hold_boxes(file)]
        tabled = {file.parent for file in files if file.name.lower() == BOX_TABLE}
        named = set(self.inventory.given)
        for path in files:
            meant = path in named
            if not meant and not self._is_candidate(path, tabled, given):
                continue
            if file := read_box_file(path, meant=meant or self._is_yolo_label(path)):
                self._add(file, given)

    def finish(self) -> FoundBoxes:
        inventory, found = self.inventory, self.found
        if not any(self.boxes.values()) and self.yolo_folders:
            return FoundBoxes()  # Empty text files alone are no sign of YOLO.
        folders = {picture.parent for picture in self.boxes}
        for folder in folders - {picture.parent for picture in inventory.pictures}:
            beside = (file for file in list_folder(folder).pictures if file.parent == folder)
            inventory.pictures |= dict.fromkeys(beside, folder)
        known = {absolute_parts(picture) for picture in self.boxes}
        for picture in list(inventory.pictures):
            if picture not in self.boxes and absolute_parts(picture) in known:
                del inventory.pictures[picture]  # A table spells its path in another way.
            elif picture.parent in self.yolo_folders:  # YOLO has no file for background.
                self.boxes.setdefault(picture, {})
        for picture, boxes in self.boxes.items():
            inventory.pictures.setdefault(picture, picture.parent)
            regions = np.array(list(boxes), np.int64).reshape(-1, 4)
            regions[:, 2:] -= regions[:, :2]
            files = tuple(self.files.get(picture, ()))
            found.samples[picture] = Sample(picture, None, (), regions, (*boxes.values(),), files)
        used = {*found.name_files, *(file for files in self.files.values() for file in files)}
        inventory.others = [file for file in inventory.others if file not in used]
        for count, what in ((self.repeated, "repeated"), (self.flat, "without area")):
            found.notes += [f"not counted: {counted(count, 'box')} {what}"] if count else []
        return found

    def _is_candidate(self, path: Path, tabled: set[Path], given: bool) -> bool:
        """Text is read only if it is named for a picture, and a boxes.csv is the one table."""
        suffix = path.suffix.lower()
        if suffix == ".txt" or (suffix == ".xml" and not given):
            return bool(self._named_for(path, strict=not given)) or suffix == ".xml"
        return suffix != ".csv" or path.parent not in tabled or path.name.lower() == BOX_TABLE

    def _is_yolo_label(self, path: Path) -> bool:
        return path.suffix.lower() == ".txt" and says_labels(path.parent.name)

    def _named_for(self, path: Path, *, strict: bool) -> Path | None:
        return self.pairing.by_stem(path, self.pairing.place_of(path.parent), strict=strict)

    def _add(self, file: BoxFile, given: bool) -> None:
        pictures = [self._picture(file, entry, given) for entry in file.entries]
        missing = [e.picture for e, p in zip(file.entries, pictures, strict=True) if not p]
        if given and not any(pictures) and missing:
            self.inventory.others = [f for f in self.inventory.others if f != file.path]
            self.inventory.leave_out([file.path], "as boxes of no picture here")
        elif given and missing:
            self.found.notes.append(
                f"{file.path} names {counted(len(missing), 'picture')} that cannot be found, "
                f"first {missing[0]}"
            )
        for entry, picture in zip(file.entries, pictures, strict=True):
            if not picture:
                continue
            self.files.setdefault(picture, {})[file.path] = None
            if file.shares:
                self.yolo_folders.add(picture.parent)
            if not file.single and (split := split_word(file.path.stem)):
                self.found.splits[picture] = split
            boxes = self.boxes.setdefault(picture, {})
            for name, edges in self._in_pixels(file, entry, picture):
                # Two formats of one box may round it differently.
                near = boxes if len(self.files[picture]) > 1 else ()
                if edges in boxes or any(np.abs(np.subtract(edges, e)).max() <= 1 for e in near):
                    self.repeated += 1
                else:
                    boxes[edges] = name

    def _picture(self, file: BoxFile, entry: Entry, given: bool) -> Path | None:
        """By the file's own name, by the path that it states, or by the name in that path."""
        if file.single and (picture := self._named_for(file.path, strict=not given)):
            return picture
        stated = PureWindowsPath(entry.picture)
        path = file.path.parent / entry.picture.replace("\\", "/")
        if given and stated.name and path.is_file():
            row = entry.row
            later = row and row.cells.get("frame") and row.integer("frame")
            if row and later and not Pictures([path]).first.alone:
                raise row.error("boxes go in single pictures; save the frame as a file")
            return path
        if not stated.name or (file.single and not given):
            return None
        matches = self._by_stated_name(file.path, stated)
        if len(matches) > 1:
            raise InputError(f"{file.path}: {stated.name} could be {matches[0]} or {matches[1]}")
        if entry.row and given and not matches:
            raise entry.row.error(f"there is no picture {path}")
        return matches[0] if matches else None

    def _by_stated_name(self, file: Path, stated: PureWindowsPath) -> list[Path]:
        pairing, split = self.pairing, split_word(file.stem)
        where = pairing.place_of(file.parent)
        for key in (folded(stated.stem), folded(stated.name)):
            named = pairing.along(key, where)
            # `val.json` does not speak of the pictures in `train`.
            ours = [p for p in named if not split or _split_of(p) in (None, split)]
            if matches := best_matches(stated, {key: ours}):
                return matches
        return []

    def _in_pixels(self, file: BoxFile, entry: Entry, picture: Path) -> Iterator[tuple[str, Edges]]:
        """Tools let a box overhang its picture a little. A table's boxes are taken as they are."""
        if not entry.boxes:
            return
        if entry.row and "xmin" not in entry.row.cells:
            yield from ((name, tuple(map(int, edges))) for name, edges in entry.boxes)
            return
        size = picture_size(picture)
        if entry.size not in (None, size):
            raise InputError(
                f"{file.path} marks a picture of {entry.size}, and {picture} is {size}"
            )
        limits = np.tile(size, 2)
        stated = np.array([box.edges for box in entry.boxes]) * (limits if file.shares else 1)
        inside = (stated[:, :2] < size).all() and (stated[:, 2:] > 0).all()
        if not inside or not np.isfinite(stated).all():
            raise InputError(f"{file.path} has a box outside {picture}, which is {size}")
        pixels = stated.round().clip(0, limits).astype(int).tolist()
        for box, (left, top, right, bottom) in zip(entry.boxes, pixels, strict=True):
            if left < right and top < bottom:
                yield self._class_of(box, file), (left, top, right, bottom)
            else:
                self.flat += 1

    def _class_of(self, box: Box, file: BoxFile) -> str:
        names = self.name_list(file.path.parent) if file.shares else []
        number = int(box.name) if box.name.isdecimal() else len(names)
        return names[number] if number < len(names) else box.name

    def _name_list(self, folder: Path) -> list[str]:
        """The names of YOLO's classes, from the nearest file of them at or above `folder`."""
        for _ in range(3):
            for file in sorted(filter(lists_classes, folder.iterdir())):
                if names := class_names(file):
                    self.found.name_files += [file] * (file not in self.found.name_files)
                    return names
            folder = parent_of(folder)
        return []


def _split_of(picture: Path) -> str | None:
    return next(filter(None, map(plain_split, picture.parts[-2:-4:-1])), None)
