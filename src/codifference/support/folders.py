"""Finding the pictures in folders."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from codifference.support.errors import InputError
from codifference.support.guard import file_identity, is_output, note_input

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".y4m"}
SUFFIXES = {
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo", ".tif", ".tiff", ".btf"),
    *(".bmp", ".dib", ".gif", ".webp", ".jp2", ".j2k", ".j2c", ".avif"),
    *(".pbm", ".pgm", ".ppm", ".pnm"),
    *VIDEO_SUFFIXES,
}
STACKS = ".npy"  # of patches, which only θ models read
RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".rw2", ".raf"}
# Pictures that are seldom or never readable. They are found so that none goes missing unseen.
_FOREIGN = {".heic", ".heif", ".jxl", ".exr", ".tga", *RAW_SUFFIXES}
# How the names of pictures end that have results drawn on them, and the tables beside them.
_DRAWN = (".boxes.png", ".labels.png", ".heat.png")
RESULT_TABLES = ("detections.csv", "classes.csv")
# What archivers, file servers and Windows leave among a user's files.
_CLUTTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


class Listing(NamedTuple):
    """All that a folder holds, at any depth and through links too, in natural order."""

    pictures: list[Path]
    others: list[Path]
    hidden: list[Path]  # with clutter and the running command's output, whose folders stay shut
    empty_folders: list[Path]


def find_images(paths: Iterable[Path | str], also: str = "") -> list[Path]:
    """The files named, with each folder replaced by the pictures under it in natural order.

    `also` is the suffix of stacks of pictures that count too.
    """
    found: list[Path] = []
    for path in map(Path, paths):
        pictures = list_folder(path, also).pictures if path.is_dir() else [path]
        if not pictures:
            raise InputError(f"{path} holds no pictures" + (f" or {also} stacks" if also else ""))
        found += map(note_input, pictures)
    return found


def list_folder(folder: Path, also: str = "") -> Listing:
    """A foreign twin of a readable picture is no picture, nor are drawn results among others."""
    listing = Listing([], [], [], [])
    files = list(_walk(folder, (), listing))
    suffixes = {*SUFFIXES, *_FOREIGN, also} - {""}
    found = [file for file in files if file.suffix.lower() in suffixes]
    if foreign := {file for file in found if file.suffix.lower() in _FOREIGN}:
        stems = {(file.parent, file.stem) for file in found if file not in foreign}
        found = [f for f in found if f not in foreign or (f.parent, f.stem) not in stems]
    pictures = [file for file in found if not _is_drawn(file)] or found
    taken = set(pictures)
    return listing._replace(pictures=pictures, others=[f for f in files if f not in taken])


def subfolders(folder: Path) -> list[Path]:
    """The folders directly in one, or none if it may not be read."""
    with suppress(PermissionError):
        return sorted(folder / e.name for e in os.scandir(folder) if e.is_dir() and not _hidden(e))
    return []


def files_under(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """The files with these suffixes at any depth, through links too, in natural order."""
    files = _walk(folder, (), Listing([], [], [], []))
    return [path for path in files if path.suffix.lower() in suffixes]


def name_index(files: Iterable[Path]) -> dict[str, list[Path]]:
    """Files by their stems, for `best_matches`."""
    index: dict[str, list[Path]] = {}
    for file in dict.fromkeys(files):
        index.setdefault(folded(file.stem), []).append(file)
    return index


def best_matches(name: PurePath, index: dict[str, list[Path]]) -> list[Path]:
    """The files that a table may mean: of that stem, those whose folders and suffix agree best."""

    def agreement(file: Path) -> tuple[int, bool, bool]:
        pairs = zip(name.parent.parts[::-1], file.absolute().parent.parts[::-1], strict=False)
        same = [folded(ours) == folded(theirs) for ours, theirs in pairs]
        return [*same, False].index(False), suffix == file.suffix.lower(), name.name == file.name

    suffix = name.suffix.lower()
    files = index.get(folded(name.stem if suffix in {*SUFFIXES, ".pts"} else name.name), [])
    best = max(map(agreement, files), default=None)
    return [file for file in files if agreement(file) == best]


def folded(name: str) -> str:
    """A name without its case, and with accents composed, as macOS does not store them."""
    return unicodedata.normalize("NFKC", name).casefold()


def _is_drawn(file: Path) -> bool:
    if not file.name.endswith(_DRAWN):
        return False
    return is_output(file.parent) or any((file.parent / name).exists() for name in RESULT_TABLES)


def _walk(folder: Path, above: tuple[object, ...], rest: Listing) -> Iterator[Path]:
    """The files under a folder. Hidden things and empty folders are added to `rest`."""
    if (identity := file_identity(folder)) in above:  # A link back up.
        return
    entries = sorted(os.scandir(folder), key=lambda entry: _natural_key(entry.name))
    if all(map(_hidden, entries)):
        rest.empty_folders.append(folder)
    for entry in entries:
        path = folder / entry.name
        if _hidden(entry) or (entry.is_dir() and is_output(path)):
            rest.hidden.append(path)
        elif entry.is_dir():
            yield from _walk(path, (*above, identity), rest)
        elif entry.is_file() or not path.exists():  # A broken link is for its reader to report.
            yield path


def _hidden(entry: os.DirEntry[str]) -> bool:
    return entry.name.startswith(".") or entry.name in _CLUTTER


def _natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts frame2 before frame10."""
    pieces = re.split("([0-9]+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name
