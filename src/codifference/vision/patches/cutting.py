"""Cutting aligned patches out of pictures with landmarks, and background patches beside them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codifference.golden.extract import frame_size
from codifference.support.errors import InputError
from codifference.support.files import staged_folder
from codifference.support.frames import Frame, Pictures
from codifference.support.images import Image
from codifference.support.numbers import whole_number
from codifference.support.progress import track
from codifference.support.sizes import Size, SizeLike, parse_size
from codifference.support.tables import write_table
from codifference.vision.patches.landmarks import Marks
from codifference.vision.patches.stacks import Patches, check_patch_size, grey, join_patches

BACKGROUND = "background"
MAX_BACKGROUNDS = 1000
_DRAWS = 1000


class Place(NamedTuple):
    """Where a patch's pixel (width // 2, height // 2) lies, and the step to its neighbours."""

    picture: Path
    x: float
    y: float
    scale: float


@dataclass(frozen=True)
class Cuttings:
    patches: Patches
    places: list[Place]


def cut_patches(
    pictures: Pictures,
    landmarks: Mapping[Path, Sequence[Marks]],
    size: SizeLike = 20,
    *,
    distance: float | None = None,
    backgrounds: int = 1,
    name: str = "object",
    seed: int = 0,
) -> dict[str, Cuttings]:
    """A patch on the first of each object's marks, and for each, `backgrounds` from elsewhere.

    With `distance`, the picture is scaled so that the second and third marks lie that many pixels
    apart. A background patch has its object's scale, and overlaps no object's patch.
    """
    shape = parse_size(size, "size")
    check_patch_size(shape, "size")
    backgrounds = whole_number("backgrounds", backgrounds, 0, MAX_BACKGROUNDS)
    random = np.random.default_rng(whole_number("seed", seed, 0, (1 << 32) - 1))
    if distance is not None and not 0 < distance < math.inf:
        raise InputError(f"distance must be a positive number of pixels, not {distance}")
    if Path(name).name != name or name[:1] in ("", ".") or name.casefold() == BACKGROUND:
        raise InputError(f"name must be a plain file name other than {BACKGROUND}, not {name!r}")

    def cut_frame(frame: Frame) -> list[list[tuple[Image, Place]]]:
        if not frame.alone:
            raise InputError("a landmark does not say which frame it is on; save each as a picture")
        extent = frame_size(frame.pixels)
        objects = [_place(frame.path, at, extent, shape, distance) for at in landmarks[frame.path]]
        others = [
            _clear_place(place, objects, extent, shape, random)
            for place in objects
            for _ in range(backgrounds)
        ]
        return [
            [(resample(frame.pixels, at, shape), at) for at in places]
            for places in (objects, others)
        ]

    cut: dict[str, list[tuple[Image, Place]]] = {name: [], BACKGROUND: []}
    for _, kinds in track(pictures.each(cut_frame), "cutting"):
        for pairs, more in zip(cut.values(), kinds, strict=True):
            pairs += more
    return {
        kind: Cuttings(join_patches([patch[None] for patch, _ in pairs]), [at for _, at in pairs])
        for kind, pairs in cut.items()
        if pairs
    }


def save_cuttings(cuttings: Mapping[str, Cuttings], folder: Path | str) -> list[Path]:
    """Write NAME.npy for each class, and NAME.csv, which says where each patch came from."""
    with staged_folder(folder) as scratch:
        for name, cut in cuttings.items():
            np.save(scratch / f"{name}.npy", cut.patches)
            rows = ((str(picture), *numbers) for picture, *numbers in cut.places)
            write_table(scratch / f"{name}.csv", ("image", "x", "y", "scale"), rows)
    return [Path(folder) / f"{name}{suffix}" for name in cuttings for suffix in (".npy", ".csv")]


def resample(image: Image, place: Place, size: Size) -> Image:
    """A grey patch, with edge pixels repeated. Shrinking averages, so that nothing aliases."""
    rows, down = _taps(place.y, size.height, place.scale, image.shape[0])
    columns, across = _taps(place.x, size.width, place.scale, image.shape[1])
    window = image[rows, columns]
    values = down @ (window if window.ndim == 2 else grey(window)) @ across.T
    return np.asarray(values if image.dtype.kind == "f" else np.rint(values), image.dtype)


def _taps(centre: float, length: int, scale: float, extent: int) -> tuple[slice, NDArray[Any]]:
    """The pixels that a triangle filter reads along one axis, and each sample's weights."""
    samples = (centre + (np.arange(length) - length // 2) * scale).clip(0, extent - 1)
    radius = max(scale, 1.0)
    span = range(max(int(samples[0] - radius), 0), min(int(samples[-1] + radius) + 1, extent))
    weights = np.maximum(radius - np.abs(samples[:, None] - np.arange(span.start, span.stop)), 0)
    return slice(span.start, span.stop), weights / weights.sum(axis=1, keepdims=True)


def _place(picture: Path, marks: Marks, frame: Size, size: Size, distance: float | None) -> Place:
    (x, y), *pair = (point.within(frame) for point in marks)
    if distance is None:
        # On a whole pixel, so that the patch is a plain copy.
        place = Place(picture, math.floor(x + 0.5), math.floor(y + 0.5), 1)
    elif len(pair) != 2 or pair[0] == pair[1]:
        raise marks[-1].row.error("normalising needs two points that lie apart")
    else:
        place = Place(picture, x, y, math.dist(*pair) / distance)
    if any(side * place.scale > extent for side, extent in zip(size, frame, strict=True)):
        raise InputError(f"{picture} is {frame}: too small for {size} at scale {place.scale:.3g}")
    return place


def _clear_place(
    like: Place, objects: list[Place], frame: Size, size: Size, random: np.random.Generator
) -> Place:
    before = [math.ceil(side // 2 * like.scale) for side in size]
    after = [math.ceil((side - 1) // 2 * like.scale) for side in size]
    ends = np.maximum(np.subtract(frame, after), np.add(before, 1))
    for _ in range(_DRAWS):
        x, y = random.integers(before, ends).tolist()
        if all(
            max(abs(x - other.x) / size.width, abs(y - other.y) / size.height)
            >= (like.scale + other.scale) / 2
            for other in objects
        ):
            return like._replace(x=x, y=y)
    raise InputError(f"{like.picture} has no room for a background patch; ask for 0 backgrounds")
