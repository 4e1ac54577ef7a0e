"""The frames of many files, each with its name and depth."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np

from codifference.support import depth
from codifference.support.errors import InputError, cause_of, naming
from codifference.support.folders import find_images
from codifference.support.images import Image, decode
from codifference.support.numbers import whole_number
from codifference.support.text import listed

Result = TypeVar("Result")

_CAUSES_SHOWN, _FILES_SHOWN = 8, 3


class Frame(NamedTuple):
    path: Path
    page: int  # From 0, within its file.
    number: int  # From 0, within all the files.
    alone: bool  # Whether its file has no other.
    pixels: Image
    bits: int | None  # As the user or else the file states them. 16-bit samples state nothing.
    told: bool = False  # Whether it was the user.

    @property
    def name(self) -> str:
        return str(self.path) if self.alone else f"{self.path}, frame {self.page}"

    @property
    def depth(self) -> int:
        return self.bits or 16


def fingerprint(pixels: Image) -> int:
    """64 bits that equal pictures share, whatever their files' names and formats."""
    digest = hashlib.sha1(str(pixels.shape).encode(), usedforsecurity=False)
    digest.update(np.ascontiguousarray(pixels).data)
    return int.from_bytes(digest.digest()[:8])


class Pictures:
    """Picture files, videos and folders of them. Each pass reads them anew, a frame at a time.

    `pixel_bits` is the user's word on their depth. Data of that depth in the high bits of 16 is
    moved down. In a `batch`, a bad file costs only its own frames, and `check` reports it.
    Files with the suffix `stacks` are listed too, for a reader of patches.
    """

    def __init__(
        self,
        paths: Iterable[Path | str],
        pixel_bits: int | str | None = None,
        *,
        batch: bool = False,
        stacks: str = "",
    ) -> None:
        self.files, self.batch = find_images(paths, stacks), batch
        self.bits = None if pixel_bits is None else whole_number("pixel_bits", pixel_bits, 8, 16)
        self.failures: dict[object, list[str]] = {}  # By file.
        # The file and page of each frame number so far.
        self.sources: list[tuple[Path, int]] = []
        self.keeps_fingerprints = False
        self.fingerprints: dict[tuple[Path, int], int] = {}  # By file and page.
        self._met_unstated = False

    def __iter__(self) -> Iterator[Frame]:
        return (frame for frame, _ in self.each(lambda frame: None))

    def each(self, work: Callable[[Frame], Result]) -> Iterator[tuple[Frame, Result]]:
        """Every frame, with what `work` makes of it. An `InputError` of `work` names the frame."""
        self.failures, self.sources, done = {}, [], 0
        for frame in self._frames():
            with self.attempt(frame.path):
                with naming(frame.name):
                    result = work(frame)
                done += 1
                yield frame, result
        if not done:
            self.check()

    def check(self) -> None:
        """Raise what a batch has put off. Call it once the other results are written."""
        alike: dict[str, list[tuple[object, str]]] = {}
        for file, (first, *others) in self.failures.items():
            cause = f"{first} ({len(others)} more of its frames failed)" if others else first
            kind = re.sub(r"\d+", "", first.replace(str(file), ""))
            alike.setdefault(kind, []).append((file, cause))
        causes = []
        for (_, cause), *rest in alike.values():
            names = listed([str(file) for file, _ in rest], _FILES_SHOWN)
            causes.append(f"{cause} (likewise {names})" if rest else cause)
        if causes:
            count = f"{len(self.failures)} failed: " if len(self.failures) > 1 else ""
            raise InputError(count + listed(causes, _CAUSES_SHOWN, "; "))

    @cached_property
    def first(self) -> Frame:
        """It is kept, so a single picture is decoded once."""
        return next(iter(self))

    def require_depth(self, *, either_end: bool = False) -> Self:
        """Stop if nothing states the depth, and the values plainly use fewer than 16 bits.

        That is the low bits; `either_end` adds the high ones, which are right but waste logic.
        """
        if self.bits is None:
            source = f"{self.files[0]}, like the others," if self.files[1:] else self.files[0]
            depth.require_full(self._unstated(), source, either_end=either_end)
        return self

    def keep_fingerprints(self) -> Self:
        """Note the `fingerprint` of each frame from now on. Call it before any is read."""
        self.keeps_fingerprints = True
        return self

    def file_depth(self) -> depth.FileDepth:
        """How the files held their data, once they have been read."""
        bits = self.bits or (16 if self._met_unstated else self.first.depth)
        return depth.FileDepth(bits, self._met_unstated and self._in_high_bits)

    def _frames(self) -> Iterator[Frame]:
        for path in self.files:
            start = len(self.sources)
            if (first := vars(self).get("first")) and first.alone and first.path is path:
                self.sources.append((path, 0))
                yield first._replace(number=start)
                continue
            with self.attempt(path), closing(decode(path)) as pages:
                opening = list(islice(pages, 2))
                alone = len(opening) == 1
                for page, (pixels, bits) in enumerate(chain(opening, pages)):
                    self._met_unstated |= bits is None
                    if self.keeps_fingerprints and (path, page) not in self.fingerprints:
                        self.fingerprints[path, page] = fingerprint(pixels)
                    if self.bits:
                        with naming(path):
                            shifted = bits is None and self._in_high_bits
                            pixels, bits = depth.as_stated(pixels, self.bits, shifted), self.bits
                    self.sources.append((path, page))
                    yield Frame(path, page, start + page, alone, pixels, bits, bool(self.bits))
            if len(self.sources) == start:  # A lost picture keeps its number.
                self.sources.append((path, 0))

    @cached_property
    def _in_high_bits(self) -> bool:
        """Decided once for all frames, since a dark one would fit either way."""
        return depth.in_high_bits(self._unstated(), self.bits or 16)

    def _unstated(self) -> Iterator[Image]:
        for path in self.files:
            try:
                for pixels, bits in decode(path):
                    if bits is not None:
                        break
                    yield pixels
            except (InputError, OSError):
                continue  # The pass that reads it for its results will say so.

    @contextmanager
    def attempt(self, file: Path | None = None) -> Iterator[None]:
        """In a batch, put off the failure of this block."""
        try:
            yield
        except (InputError, OSError) as error:
            if not self.batch:
                raise
            self.failures.setdefault(file or error, []).append(cause_of(error))
