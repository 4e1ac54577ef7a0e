"""Between descriptors and the bytes that a core puts out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codifference.golden.config import Config
from codifference.golden.descriptors import Descriptors
from codifference.golden.packet import SATURATED, Flag, packet_layout


class Packets(NamedTuple):
    """Decoded packets. `cells` holds a video core's (column, row) for each."""

    descriptors: Descriptors
    status: NDArray[np.int64]
    cells: NDArray[np.int64] | None

    def flagged(self, flag: Flag) -> NDArray[np.bool_]:
        return (self.status & flag.mask).astype(bool)


def decode_packets(config: Config, data: bytes) -> Packets:
    """The packets in a buffer that a core's output was written to, beat after beat."""
    return packets_of(config, packet_layout(config).unpack(data))


def packets_of(config: Config, words: NDArray[Any]) -> Packets:
    """From a row of words for each packet."""
    packet = packet_layout(config)
    status = words[:, packet.index("status")].astype(np.int64)
    descriptors = Descriptors(
        config,
        counts=words[:, packet.index("n")],
        sums=words[:, packet.indices("sum")],
        entries=words[:, packet.indices("entry")],
        saturated=status & SATURATED.mask != 0,
        extremes=words[:, packet.indices("extreme")] if config.peaks else None,
    )
    if config.core != "video":
        return Packets(descriptors, status, None)
    cells = words[:, [packet.index("column"), packet.index("row")]].astype(np.int64)
    return Packets(descriptors, status, cells)


def packet_words(descriptors: Descriptors, status: ArrayLike = 0) -> NDArray[Any]:
    """A row of words for each descriptor. A video core's positions come from the regions."""
    config = descriptors.config
    packet = packet_layout(config)
    words = np.zeros(
        (len(descriptors), len(packet.words)), object if packet.word_bits > 64 else np.int64
    )
    words[:, packet.index("n")] = descriptors.counts
    words[:, packet.indices("sum")] = descriptors.sums
    words[:, packet.indices("entry")] = descriptors.entries
    if config.peaks:
        words[:, packet.indices("extreme")] = descriptors.extremes
    words[:, packet.index("status")] = np.asarray(status) | descriptors.saturated * SATURATED.mask
    if config.core == "video" and descriptors.regions is not None:
        position = [packet.index("column"), packet.index("row")]
        words[:, position] = descriptors.regions[:, :2] // config.cell
    return words
