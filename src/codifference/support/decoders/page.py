"""What every decoder gives."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from codifference.support.errors import InputError
from codifference.support.regions import MAX_PIXELS


class Page(NamedTuple):
    """Upright pixels, (h, w) or (h, w, 3), and their depth. 16-bit samples state none."""

    pixels: NDArray[Any]
    bits: int | None


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"has more pixels than the limit of {MAX_PIXELS}")


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Undo one of EXIF's eight orientations."""
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    down, across = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return pixels[::down, ::across]
