"""Pillow images, and the 8-bit files that OpenImageIO misreads or lacks: GIF, WebP and AVIF."""

from collections.abc import Generator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from codifference.support.decoders.page import Page, check_size


def pillow_pages(file: IO[bytes], first: int = 0) -> Generator[Page, None, None]:
    """For files that cannot have more than 8 bits."""
    import PIL.Image

    picture = PIL.Image.open(file)
    for index in range(first, getattr(picture, "n_frames", 1)):
        picture.seek(index)
        check_size(*picture.size)
        yield Page(pillow_pixels(picture), 8)


def pillow_pixels(picture: Any) -> NDArray[Any]:
    """Upright grey or RGB, where NumPy alone would give palette indices or inks.

    Integer and float modes keep their values."""
    import PIL.ImageOps

    picture = PIL.ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture, np.uint16 if picture.mode.startswith("I;16") else None)
    return np.array(picture.convert("L" if picture.mode in ("1", "L", "LA", "La") else "RGB"))
