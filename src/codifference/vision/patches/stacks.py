"""Stacks of aligned grey patches, (n, height, width), from arrays, pictures and .npy files."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codifference.golden.config import MAX_REGION_PIXELS
from codifference.golden.extract import GREY_WEIGHTS
from codifference.support.errors import InputError
from codifference.support.folders import STACKS, find_images
from codifference.support.guard import note_input
from codifference.support.images import from_pillow, read_frames
from codifference.support.sizes import Size, SizeLike, parse_size

# C-ordered uint8, uint16 or float64.
Patches = NDArray[Any]


def as_patches(
    patches: ArrayLike, size: SizeLike | None = None, source: object = "the patches"
) -> Patches:
    """A checked grey stack, from finite numbers on any scale.

    Takes (n, height, width), RGB (n, height, width, 3), or one flattened patch a row. Flattened
    patches are square unless `size` says otherwise; patches of another `size` are refused.
    """
    wanted = None if size is None else parse_size(size, "patch_size")
    try:
        stack = np.asarray([*map(from_pillow, patches)] if isinstance(patches, list) else patches)
    except ValueError:
        raise InputError(f"{source}: patches must all be of one size") from None
    if stack.dtype.kind not in "buif":
        raise InputError(f"{source}: patches must hold real numbers, not {stack.dtype}")
    if np.ma.is_masked(patches):
        raise InputError(f"{source}: patches must have no masked values; fill them first")
    if stack.size == 0:
        raise InputError(f"{source}: there are no patches")
    if stack.ndim == 2:
        stack = _unflattened(stack, wanted, source)
    if stack.ndim != 3 and stack.shape[3:] not in ((1,), (3,), (4,)):
        raise InputError(f"{source}: a stack must be (n, height, width), not {stack.shape}")
    found = patch_size(stack)
    if wanted not in (None, found):
        raise InputError(f"{source}: the model takes {wanted} patches, not {found}")
    check_patch_size(found, source)
    if stack.dtype.kind == "f" and not np.isfinite(stack).all():
        raise InputError(f"{source}: patches must not hold NaN or infinity")
    stack = np.ascontiguousarray(stack, _storage(stack))
    return stack if stack.ndim == 3 else grey(stack)


def patch_size(patches: Patches) -> Size:
    return Size(patches.shape[2], patches.shape[1])


def check_patch_size(size: Size, source: object) -> None:
    if size.pixels > MAX_REGION_PIXELS:
        raise InputError(f"{source}: {size} is over the limit of 256x256 pixels a patch")


def grey(colours: NDArray[Any]) -> NDArray[Any]:
    """The grey levels of (..., channels), in the same type. Alpha is ignored."""
    if colours.shape[-1] == 1:
        return colours[..., 0]
    weighted: NDArray[Any] = colours[..., :3] @ np.array(GREY_WEIGHTS, np.int32)
    levels = weighted / 256 if colours.dtype.kind == "f" else (weighted + 128) >> 8
    return np.asarray(levels, colours.dtype)


def read_patch_file(path: Path, size: Size | None = None) -> Patches:
    """The patches of a .npy stack, or the frames of a picture file."""
    if not _is_stack(path):
        return as_patches(list(read_frames(path)), size, path)
    try:
        stack = np.lib.format.open_memmap(note_input(path), mode="r")
    except (ValueError, SyntaxError):
        raise InputError(f"{path} is not a whole .npy file of numbers") from None
    if stack.ndim == 2 and size is None:
        raise InputError(
            f"{path} has shape {stack.shape}, which could be one patch or many flattened ones; "
            "save it as (n, height, width)"
        )
    alone = size is not None and stack.shape == (size.height, size.width)
    return as_patches(stack[None] if alone else stack, size, path)


def read_patches(paths: Iterable[Path | str], size: Size | None = None) -> Patches:
    """One stack of all the patches in these pictures, .npy stacks and folders."""
    files = find_images(paths, also=STACKS)
    return join_patches(list(_read_alike(files, size)))


def read_classes(files: Mapping[str, Sequence[Path]]) -> dict[str, Patches]:
    """The patches of each class, from its pictures and .npy stacks."""
    stacks = _read_alike([file for members in files.values() for file in members])
    return {name: join_patches([next(stacks) for _ in members]) for name, members in files.items()}


def join_patches(stacks: Sequence[Patches]) -> Patches:
    """Stacks of one patch size, end to end. Among 16-bit patches, 8-bit ones are stretched."""
    if len(stacks) == 1:
        return stacks[0]
    if any(stack.dtype == np.uint16 for stack in stacks):
        stacks = [stack * np.uint16(257) if stack.dtype == np.uint8 else stack for stack in stacks]
    return np.concatenate(stacks)


def _read_alike(files: Sequence[Path], size: Size | None = None) -> Iterator[Patches]:
    first = None
    for file in files:
        stack = read_patch_file(file, size)
        first = first or patch_size(stack)
        if patch_size(stack) != first:
            raise InputError(
                f"patches must all be of one size, but {files[0]} is {first} "
                f"and {file} is {patch_size(stack)}"
            )
        yield stack


def _is_stack(path: Path) -> bool:
    return path.suffix.lower() == STACKS


def _unflattened(rows: NDArray[Any], size: Size | None, source: object) -> NDArray[Any]:
    length = rows.shape[1]
    width, height = size or (math.isqrt(length),) * 2
    if width * height != length:
        raise InputError(
            f"{source}: rows of {length} values are not flattened {size or 'square'} patches; "
            "give a stack of shape (n, height, width)"
        )
    return rows.reshape(-1, height, width)


def _storage(stack: NDArray[Any]) -> type:
    """The narrowest of the three types that loses nothing. A 16-bit stack stays 16-bit."""
    if stack.dtype.kind == "u" and stack.itemsize <= 2:
        return np.uint8 if stack.itemsize == 1 else np.uint16
    if stack.dtype.kind == "f" or stack.min() < 0 or stack.max() > 0xFFFF:
        return np.float64
    return np.uint8 if stack.max() <= 0xFF else np.uint16
