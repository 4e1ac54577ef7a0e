"""Every file under the paths that a user gave."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from codifference.support.errors import InputError
from codifference.support.folders import Listing, list_folder, subfolders
from codifference.vision.data.box_formats import BOX_SUFFIXES, YAML_SUFFIXES
from codifference.vision.data.dataset import LeftOut
from codifference.vision.data.names import (
    absolute_parts,
    plain_split,
    says_labels,
    says_pictures,
)

_LEVELS_UP = 3


@dataclass
class Inventory:
    """Readers of labels take files out of `pictures` and `others`, or move them to `left_out`."""

    given: Sequence[Path]
    pictures: dict[Path, Path] = field(default_factory=dict)  # each with the path that gave it
    masks: set[Path] = field(default_factory=set)  # taken out of `pictures`
    others: list[Path] = field(default_factory=list)
    empty_folders: list[Path] = field(default_factory=list)
    left_out: LeftOut = field(default_factory=dict)

    @classmethod
    def of(cls, given: Sequence[Path], stacks: str = "") -> Self:
        """`stacks` is the suffix of files of patches, which count as pictures too."""
        # The YAML file of a YOLO set stands for the folder that it describes.
        given = [path.parent if path.suffix.lower() in YAML_SUFFIXES else path for path in given]
        inventory = cls(given)
        for path in given:
            if path.is_dir():
                listing = inventory._add_folder(path, stacks)
                if not listing.pictures and not any(map(may_hold_boxes, listing.others)):
                    kinds = f"pictures or {stacks} stacks" if stacks else "pictures"
                    raise InputError(f"{path} holds no {kinds}")
            elif may_hold_boxes(path):
                inventory.others.append(path)
            else:
                inventory.pictures.setdefault(path, path)
        inventory.others = list(dict.fromkeys(inventory.others))
        return inventory

    def _add_folder(self, folder: Path, stacks: str) -> Listing:
        listing = list_folder(folder, stacks)
        self.pictures |= {file: folder for file in listing.pictures if file not in self.pictures}
        self.others += listing.others
        self.empty_folders += listing.empty_folders
        self.leave_out(listing.hidden, "hidden, or the output")
        return listing

    def photographs_in(self, folder: Path) -> list[Path]:
        """Of a folder that was not given, or gave nothing but masks."""
        return [file for file in list_folder(folder).pictures if file not in self.masks]

    def leave_out(self, files: Iterable[Path], reason: str) -> None:
        if files := list(files):
            self.left_out[reason] = list(dict.fromkeys(self.left_out.get(reason, []) + files))

    def labels_beside(self) -> list[Listing]:
        """The folders of labels that belong to a given `images`, `test` or `test/cut`."""
        folders = {folder for path in self.given if path.is_dir() for folder in _beside(path)}
        beside = (f for f in sorted(folders) if not any(_overlap(f, at) for at in self.given))
        return [list_folder(folder) for folder in beside]


def may_hold_boxes(path: Path) -> bool:
    return path.suffix.lower() in BOX_SUFFIXES


def parent_of(folder: Path) -> Path:
    """The folder above, even of `.` and `..`."""
    return folder.parent if folder.name not in ("", "..") else folder / ".."


def _overlap(first: Path, second: Path) -> bool:
    """Whether one lies in the other."""
    return all(a == b for a, b in zip(absolute_parts(first), absolute_parts(second), strict=False))


def _beside(folder: Path) -> Iterator[Path]:
    for name in absolute_parts(folder)[:0:-1][:_LEVELS_UP]:
        folder = parent_of(folder)
        if says_pictures(name) or plain_split(name):
            yield from (other for other in subfolders(folder) if says_labels(other.name))
