"""Pictures with masks of their defects. A picture without a mask is good."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from codifference.golden.extract import frame_size
from codifference.support.arrays import Flags
from codifference.support.errors import InputError
from codifference.support.folders import find_images
from codifference.support.images import read_image
from codifference.support.sizes import Size

_MVTEC_MASKS = "ground_truth"


def find_masks(
    paths: Sequence[Path | str], masks: Path | str | None = None, split: str = "train"
) -> dict[Path, Path | None]:
    """Each picture under `paths`, with its mask if it has one.

    A mask has its picture's stem, or that and `_mask`. Without `masks`, they are sought where
    `mask_folder` finds them. A folder laid out as MVTec AD gives its part named `split`.
    """
    found: dict[Path, Path | None] = {}
    for path in map(Path, paths):
        folder = Path(masks) if masks else mask_folder(path)
        stored = find_images([folder]) if folder else []
        by_stem: dict[str, list[Path]] = {}
        for mask in stored:
            by_stem.setdefault(_stem(mask), []).append(mask)
        # Masks may lie among the pictures, and are then told from them by name.
        mixed = folder is not None and path.resolve().is_relative_to(folder.resolve())
        taken = {mask.resolve() for mask in stored if not mixed or _named_as_mask(mask)}
        pictures = find_images([path / split if is_mvtec(path) else path])
        for picture in (picture for picture in pictures if picture.resolve() not in taken):
            named = [mask for mask in by_stem.get(_stem(picture), []) if mask.resolve() in taken]
            found[picture] = _choose(picture, named, folder)
    if not found:
        raise InputError(f"{paths[0]} holds masks, and no pictures")
    owners: dict[Path, Path] = {}
    for picture, owned in found.items():
        if owned and (first := owners.setdefault(owned, picture)) != picture:
            raise InputError(f"{owned} could be the mask of {first} or of {picture}")
    return found


def is_mvtec(path: Path) -> bool:
    return (path / "train" / "good").is_dir()


def mask_folder(path: Path) -> Path | None:
    """The masks that come with a folder: `masks` in it, or `ground_truth` as MVTec AD has it."""
    places = [path / "masks", path / _MVTEC_MASKS]
    places += [
        part.parent / _MVTEC_MASKS
        for part in (path.absolute(), *path.absolute().parents[:2])
        if part.name == "test"
    ]
    return next((place for place in places if place.is_dir()), None)


def read_mask(path: Path | None, frame: Size) -> Flags:
    """(height, width): true on the defect."""
    if path is None:
        return np.zeros(frame[::-1], bool)
    levels = read_image(path)
    if frame_size(levels) != frame:
        raise InputError(f"the mask {path} is {frame_size(levels)}, and its picture {frame}")
    levels = levels.max(axis=2) if levels.ndim == 3 else levels
    # JPEG leaves faint ripples around every mark.
    return levels > (levels.max() // 2 if path.suffix.lower() in (".jpg", ".jpeg") else 0)


def cell_counts(mask: Flags, cell: Size) -> NDArray[np.intp]:
    """(rows, columns): the marked pixels in each whole cell."""
    columns, rows = np.floor_divide(frame_size(mask), cell)
    strips = mask[: rows * cell.height, : columns * cell.width]
    lines = strips.reshape(rows, cell.height, columns * cell.width).sum(axis=1, dtype=np.uint8)
    counts: NDArray[np.intp] = lines.reshape(rows, columns, cell.width).sum(axis=2, dtype=np.intp)
    return counts


def cell_truth(mask: Flags, cell: Size) -> Flags:
    """(rows, columns): the whole cells that hold any marked pixel."""
    return cell_counts(mask, cell) > 0


def _named_as_mask(path: Path) -> bool:
    return path.stem.casefold().endswith("_mask")


def _stem(path: Path) -> str:
    return path.stem.casefold().removesuffix("_mask")


def _choose(picture: Path, named: list[Path], folder: Path | None) -> Path | None:
    """A mask in a sub-folder belongs to the picture in a sub-folder of the same name."""
    beside = [mask for mask in named if mask.parent.name == picture.parent.name]
    if not beside and picture.parent.name != "good":
        beside = [mask for mask in named if mask.parent == folder] or named
    if len(beside) > 1:
        raise InputError(f"{picture} has two masks: {beside[0]} and {beside[1]}")
    return beside[0] if beside else None
