"""Still pictures and stacks of them, at the depth, sign and polarity that the file states.

OpenImageIO stretches every depth to its sample type, so the header says how to undo that.
"""

import re
from collections.abc import Generator, Iterable, Iterator
from typing import IO, Any

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from codifference.support.decoders.page import Page, check_size, upright
from codifference.support.decoders.pillow import pillow_pages
from codifference.support.depth import SENSOR_DEPTHS, is_padded
from codifference.support.errors import InputError

_FORMATS = ("png", "jpeg", "tiff", "bmp", "jpeg2000", "pnm")
_WHITE_IS_ZERO, _PALETTE, _LAB = 0, 3, 8
_NETPBM_MAXIMUM = re.compile(rb"P[2356](?:(?:\s|#.*+)++([0-9]++)){3}")
_PNG_SIGNIFICANT_BITS = re.compile(rb"\0\0\0[\1-\4]sBIT(.)", re.DOTALL)


def still_pages(file: IO[bytes], head: bytes) -> Generator[Page, None, None]:
    """Every page of an open file, which starts with `head`."""
    options = oiio.ImageSpec()
    options["oiio:UnassociatedAlpha"] = 1
    name = str(file.name)
    # It takes no name that is not UTF-8.
    reader: Any = oiio.ImageInput.open(
        name if name.isprintable() else f"/dev/fd/{file.fileno()}", options
    )
    if not reader:
        cause = oiio.geterror()
        if "could not find a format" not in cause:
            raise OSError(cause)
    try:
        if not reader or reader.format_name() not in _FORMATS:
            raise InputError(
                "is not a picture in PNG, JPEG, TIFF, BMP, GIF, WebP, AVIF, JPEG 2000 or Netpbm"
            )
        if reader.format_name() == "tiff":
            yield from _tiff_pages(reader, file)
        else:
            yield _picture(reader, head)
    finally:
        if reader:
            reader.geterror()
            reader.close()


def _picture(reader: Any, head: bytes) -> Page:
    kind, (pixels, bits) = reader.format_name(), _read(reader)
    if kind == "pnm" and bits is None:
        return _unstretched(pixels, head)
    if kind == "png" and bits is None:
        return _significant(pixels, head)
    # Only its palette says that a BMP file is grey.
    if reader.spec().get("bmp:bitsperpixel", 24) <= 8 and pixels.ndim == 3:
        pixels = pixels if np.diff(pixels).any() else pixels[..., 0]
    return Page(pixels, bits)


def _tiff_pages(reader: Any, file: IO[bytes]) -> Iterator[Page]:
    """tifffile knows the layouts of microscopes and cameras, and where a file was cut off."""
    import tifffile

    # As OME, a file would count the pages of its sister files as its own.
    with tifffile.TiffFile(file, is_ome=False) as tiff:
        found = 0
        for index, page in enumerate(entry.keyframe for entry in tiff.pages):
            assert page
            if page.is_reduced or page.is_mask:
                continue
            if not reader.seek_subimage(index, 0):
                raise OSError(reader.geterror())
            found += 1
            pixels, bits = _read(reader)
            stack: Iterable[NDArray[Any]] = [pixels]
            # OpenImageIO rounds a palette's colours down, and approximates Lab.
            if page.photometric in (_PALETTE, _LAB):
                stack = [next(pillow_pages(file, index)).pixels]
            elif not index and not tiff.pages.is_multipage and _hides_frames(tiff):
                stack = _stack_behind(tiff, reader.spec().get("Orientation", 1))
            # OpenImageIO inverts up to 8 bits itself.
            negative = page.photometric == _WHITE_IS_ZERO and bits != 8
            for pixels in stack:
                yield Page((1 << (bits or 16)) - 1 - pixels if negative else pixels, bits)
        file.seek(tiff.pages.next_page_offset or 0)
        if file.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
            raise OSError(f"it ends after {found} of its pages")
        if not found:
            raise InputError("holds only previews, as does a camera's raw file")


def _hides_frames(tiff: Any) -> bool:
    page = tiff.pages.first
    if tiff.series[0].size > page.size:
        return True
    stated = (tiff.imagej_metadata or {}).get("images", 1)
    if stated > 1 and tiff.filehandle.size >= page.dataoffsets[0] + 2 * page.nbytes:
        raise OSError(f"it ends before the last of its {stated} frames")
    return False


def _stack_behind(tiff: Any, orientation: int) -> Iterator[NDArray[Any]]:
    """The frames of a stack that has one directory for all, as ImageJ's large ones do."""
    page, series = tiff.pages.first, tiff.series[0]
    if series.dataoffset is None or page.axes not in ("YX", "YXS"):
        raise InputError("packs several planes into one page; save each as a page")
    kind = page.dtype.newbyteorder(tiff.byteorder)
    for index in range(series.size // page.size):
        tiff.filehandle.seek(series.dataoffset + index * page.nbytes)
        samples = tiff.filehandle.read_array(kind, page.size).reshape(*page.shape[:2], -1)
        yield upright(_levels(samples), orientation)


def _read(reader: Any) -> Page:
    spec = reader.spec()
    check_size(spec.width, spec.height)
    samples, complaint = reader.read_image(oiio.UNKNOWN), reader.geterror()
    # libjpeg fills the rest of a cut picture with grey. Its other warnings are harmless.
    if samples is None or "premature end" in complaint.lower():
        raise OSError(complaint)
    pixels = upright(_levels(samples), spec.get("Orientation", 1))
    if pixels.dtype == np.uint8:
        return Page(pixels, 8)
    bits = spec.get("oiio:BitsPerSample", 16)
    return Page(pixels >> (16 - bits), bits) if bits < 16 else Page(pixels, None)


def _levels(samples: NDArray[Any]) -> NDArray[Any]:
    """(h, w, channels) as grey or RGB, without alpha, in uint8 or uint16."""
    if samples.dtype.kind == "f":
        raise InputError("has floating-point pixels; save it with 8 or 16 bits a pixel")
    if samples.shape[2] > 4:
        raise InputError(f"has {samples.shape[2]} channels; save one of them, or three as RGB")
    pixels = samples[..., 0] if samples.shape[2] < 3 else samples[..., :3]
    if (pixels.dtype.kind == "i" and pixels.min() < 0) or (
        pixels.itemsize > 2 and pixels.max() > 0xFFFF
    ):
        raise InputError("has values outside 0 to 65535; save it with unsigned 8 or 16 bits")
    return pixels.astype(np.uint8 if pixels.itemsize == 1 else np.uint16, copy=False)


def _unstretched(pixels: NDArray[Any], head: bytes) -> Page:
    stated = _NETPBM_MAXIMUM.match(head)
    if not stated or (maximum := int(stated[1])) == 0xFFFF:
        return Page(pixels, None)
    stored = (pixels * np.uint32(maximum) + 0xFFFE) // 0xFFFF
    return Page(stored.astype(np.uint16), maximum.bit_length())


def _significant(pixels: NDArray[Any], head: bytes) -> Page:
    stated = _PNG_SIGNIFICANT_BITS.search(head.partition(b"IDAT")[0])
    if stated and (bits := ord(stated[1])) in SENSOR_DEPTHS[1:]:
        if is_padded(pixels, bits):
            return Page(pixels >> (16 - bits), bits)
        if not pixels.max() >> bits:  # Against the standard, but as some cameras do it.
            return Page(pixels, bits)
    return Page(pixels, None)
