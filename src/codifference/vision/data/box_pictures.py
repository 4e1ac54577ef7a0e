"""The pictures that files of boxes speak of."""

from functools import cached_property
from pathlib import Path, PureWindowsPath

from codifference.support.errors import InputError
from codifference.support.folders import best_matches, folded
from codifference.support.frames import Pictures
from codifference.vision.data.box_formats import (
    BoxFile,
    Entry,
)
from codifference.vision.data.inventory import Inventory, parent_of
from codifference.vision.data.names import absolute_parts, plain_split, says_labels, split_word
from codifference.vision.data.pairing import Pairing


class BoxPictures:
    """A file that was not `given`, but lies beside the pictures, must fit them more closely."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory

    @cached_property
    def pairing(self) -> Pairing:
        """Where only labels were given, their pictures are sought around them."""
        pictures = dict(self.inventory.pictures)
        for given in set(self.inventory.given) - set(pictures.values()):
            folder = _outside_labels(given if given.is_dir() else given.parent)
            pictures = dict.fromkeys(self.inventory.photographs_in(folder), folder) | pictures
        return Pairing(pictures)

    def named_for(self, path: Path, *, strict: bool) -> Path | None:
        return self.pairing.by_stem(path, self.pairing.place_of(path.parent), strict=strict)

    def of_entry(self, file: BoxFile, entry: Entry, given: bool) -> Path | None:
        """By the file's own name, by the path that it states, or by the name in that path."""
        if file.single and (picture := self.named_for(file.path, strict=not given)):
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


def _outside_labels(folder: Path) -> Path:
    """The folder that holds `annotations`, or `labels/val`; any other folder itself."""
    above = folder
    for name in absolute_parts(folder)[:-3:-1]:
        above = parent_of(above)
        if says_labels(name):
            return above
    return folder


def _split_of(picture: Path) -> str | None:
    return next(filter(None, map(plain_split, picture.parts[-2:-4:-1])), None)
