"""The depth of pictures. Cameras save 10 to 14 bits in 16-bit files, at either end of the word."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from codifference.support.arrays import Integers
from codifference.support.errors import InputError

SENSOR_DEPTHS = (8, 10, 12, 14)


class FileDepth(NamedTuple):
    """How a model's training files held their data. Later 16-bit samples are read in that way."""

    file_bits: int | None = None  # None for the model's own depth
    in_high_bits: bool = False


def used_bits(pixels: Integers) -> int:
    """The least usual depth that holds every value."""
    needed = int(pixels.max()).bit_length()
    return next((bits for bits in SENSOR_DEPTHS if needed <= bits), 16)


def is_padded(pixels: Integers, bits: int) -> bool:
    """Whether 16-bit values are `bits` of data, followed by zeros or stretched to full scale."""
    # A few rows settle it for most pictures.
    if len(pixels) > 16 and not is_padded(pixels[:: len(pixels) // 8], bits):
        return False
    if not (pixels & (0xFFFF >> bits)).any():
        return True
    stretched = (pixels >> (16 - bits)) * np.float32(0xFFFF / ((1 << bits) - 1))
    return bool(np.abs(pixels - stretched).max() < 1.01)


def in_high_bits(frames: Iterable[Integers], bits: int) -> bool:
    """Whether the first frame that can tell has its `bits` at the top of the word."""
    for pixels in frames if bits < 16 else ():
        if not is_padded(pixels, bits):
            return False
        if int(pixels.max()) >> bits:
            return True
    return False


def as_stated(pixels: Integers, bits: int, shifted: bool) -> Integers:
    """The values of a picture said to have `bits`, which are `shifted` up or fit as they are."""
    if shifted:
        if not is_padded(pixels, bits):
            raise InputError(f"other frames have their {bits} bits at the top of 16, unlike this")
        pixels = pixels >> (16 - bits)
    elif 8 * pixels.itemsize > bits and (most := int(pixels.max())) >> bits:
        raise InputError(
            f"the picture has the value {most}, which needs {most.bit_length()} bits, and "
            f"pixel_bits is {bits}; if {bits} will do, divide it by {1 << most.bit_length() - bits}"
        )
    return pixels.astype(np.uint8, copy=False) if bits == 8 else pixels


def require_full(frames: Iterable[Integers], source: object, *, either_end: bool = False) -> None:
    """Refuse 16-bit frames that all plainly have fewer bits: low ones, or at `either_end`."""
    used, padded = 0, set(SENSOR_DEPTHS if either_end else ())
    for pixels in frames:
        used = max(used, used_bits(pixels) if pixels.any() else 0)
        padded = {bits for bits in padded if is_padded(pixels, bits)}
        if used == 16 and not padded:
            return
    if used:
        end, bits = ("low", used) if used < 16 else ("high", min(padded))
        raise InputError(
            f"{source} uses only the {end} {bits} of its 16 bits, and the result depends on the "
            f"depth; give the camera's with --pixel-bits {bits}, or else --pixel-bits 16"
        )


def for_model(pixels: Integers, stated: int | None, bits: int, trained: FileDepth) -> Integers:
    """A picture on the scale of a model of `bits`. Its depth is `stated`, or else as `trained`."""
    depth = stated or trained.file_bits or bits
    if stated is None and depth < 16:
        shifted = (
            is_padded(pixels, depth) if trained.in_high_bits else in_high_bits([pixels], depth)
        )
        if not shifted and int(pixels.max()) >> depth:
            raise InputError(
                f"the picture has more bits than the {depth} of the model's training pictures; "
                f"give its depth with --pixel-bits {used_bits(pixels)}"
            )
        pixels = as_stated(pixels, depth, shifted)
    scaled = pixels.astype(np.uint16) << bits - depth if bits > depth else pixels >> depth - bits
    return scaled.astype(np.uint8 if bits == 8 else np.uint16, copy=False)
