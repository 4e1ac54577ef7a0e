"""Coordinates as a video core puts them out: their packets, their decoder and their files."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codifference.golden.config import Config
from codifference.golden.config_file import config_to_toml
from codifference.golden.descriptor_file import check_output
from codifference.golden.descriptors import Descriptors
from codifference.golden.network.coordinate_format import (
    PARTIAL,
    coordinate_order,
    coordinate_packet,
)
from codifference.golden.network.coordinates import coordinate_scales, coordinates
from codifference.golden.packet import DAMAGED, LAST, SATURATED
from codifference.golden.packet_codec import decode_packets
from codifference.support.archives import write_archive
from codifference.support.arrays import Integers
from codifference.support.errors import InputError
from codifference.support.tables import write_table

KIND = "coordinates"
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class CellCoordinates:
    """m whole cells, of one frame or more."""

    config: Config
    values: NDArray[np.int8]  # (m, d(d+3)/2)
    places: Integers  # (m, 2): column and row
    frames: Integers  # (m,)
    sources: tuple[tuple[str, int], ...] = ()  # each frame's file and page

    def __len__(self) -> int:
        return len(self.values)

    def named(self, sources: Iterable[tuple[Path | str, int]]) -> Self:
        return replace(self, sources=tuple((str(file), int(page)) for file, page in sources))

    def grid(self, frame: int = 0) -> NDArray[np.int8]:
        """(rows, columns, inputs) of one frame, for a network's `scores_from`."""
        chosen = self.frames == frame
        column = self.places[chosen, 0]
        columns = int(column.max(initial=-1)) + 1
        rows = len(column) // max(columns, 1)
        if not np.array_equal(column, np.tile(np.arange(columns), rows)):
            raise InputError(f"the cells of frame {frame} make no grid; check the configuration")
        values: NDArray[np.int8] = self.values[chosen]
        return values.reshape(rows, columns, values.shape[1])

    def floats(self) -> NDArray[np.float64]:
        """On the scale of `vision.coordinates`, which the other trained models take."""
        gain, offset = coordinate_scales(self.config)
        return (self.values - offset) / gain

    def save(self, path: Path | str) -> None:
        """Write an .npz or a .csv file."""
        check_output(path)
        named = {word.features: word.name for word in coordinate_packet(self.config).words}
        names = [named[features] for features in coordinate_order(self.config)]
        if Path(path).suffix.lower() == ".csv":
            header = ["frame", "column", "row", *names, *["file", "page"] * bool(self.sources)]
            rows = np.column_stack([self.frames, self.places, self.values]).tolist()
            sourced = ([*row, *self.sources[row[0]]] for row in rows) if self.sources else rows
            write_table(path, header, sourced)
            return
        arrays = {"coordinates": self.values, "places": self.places, "frames": self.frames}
        arrays["names"] = np.array(names)
        if self.sources:
            arrays["files"], arrays["pages"] = map(np.array, zip(*self.sources, strict=True))
        write_archive(path, KIND, FORMAT_VERSION, {"config": config_to_toml(self.config)}, arrays)


def coordinate_words(descriptors: Descriptors, status: ArrayLike = 0) -> Integers:
    """A row of signed bytes for each descriptor of a grid, which must have its regions."""
    config = descriptors.config
    packet = coordinate_packet(config)
    column, row = (np.asarray(descriptors.regions)[:, :2] // config.cell).T
    whole = descriptors.counts == config.cell.pixels
    words = np.zeros((len(descriptors), len(packet.words)), np.int64)
    words[np.ix_(whole, _places(config))] = coordinates(descriptors[whole])
    flags = np.asarray(status) | descriptors.saturated * SATURATED.mask | ~whole * PARTIAL.mask
    fields = {"column_low": column, "row_low": row, "place_high": column >> 8 | row >> 8 << 4}
    for name, values in (fields | {"status": flags}).items():
        words[:, packet.index(name)] = values.astype(np.int8)
    return words


def decode_coordinates(config: Config, data: bytes) -> CellCoordinates:
    """The whole cells in a video core's captured output, whichever form `config.output` names."""
    if config.output == "coordinates":
        return coordinates_of(config, coordinate_packet(config).unpack(data))
    descriptors, status, places = decode_packets(config, data)
    whole = descriptors.counts == config.cell.pixels
    return _cells(config, coordinates(descriptors[whole]), np.asarray(places), whole, status)


def coordinates_of(config: Config, words: Integers) -> CellCoordinates:
    """The same, from a row of signed bytes for each packet."""
    names = ("column_low", "row_low", "place_high", "status")
    column, row, high, status = words[:, list(map(coordinate_packet(config).index, names))].T & 255
    places = np.column_stack([column | (high & 15) << 8, row | high >> 4 << 8])
    whole = status & PARTIAL.mask == 0
    return _cells(config, words[np.ix_(whole, _places(config))], places, whole, status)


def _cells(
    config: Config, values: Integers, places: Integers, whole: Integers, status: Integers
) -> CellCoordinates:
    last = status & LAST.mask != 0
    if not last[-1:].all():
        raise InputError("the capture stops in the middle of a frame")
    for frame in np.flatnonzero(status[last] & DAMAGED.mask)[:1]:
        raise InputError(f"frame {frame} of the capture is flagged as damaged")
    frames = last.cumsum() - last
    return CellCoordinates(config, values.astype(np.int8), places[whole], frames[whole])


def _places(config: Config) -> list[int]:
    held = [word.features for word in coordinate_packet(config).words]
    return [held.index(features) for features in coordinate_order(config)]
