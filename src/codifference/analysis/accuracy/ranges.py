"""How much of each word the pictures really use."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from codifference.analysis.accuracy.tallies import Extent
from codifference.golden.config import Config
from codifference.golden.descriptors import Descriptors
from codifference.golden.packet import extreme_words
from codifference.golden.widths import entry_bits, integer_bits
from codifference.support.arrays import Floats


class Ranges:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._ceilings = [word.ceiling for word in config.words]
        self._clipped = np.zeros(len(config.words), np.int64)
        self._values = 0
        self._features, self._sums, self._entries, self._matrices = (Extent() for _ in range(4))
        self._extremes = Extent()

    def add_features(self, vectors: Floats) -> None:
        self._features.add(vectors)
        self._clipped += (vectors > self._ceilings).sum(axis=(0, 1))
        self._values += vectors[..., 0].size

    def add_results(self, results: Descriptors, floats: Floats) -> None:
        """S is taken from `floats`, so that it shows what was needed even where it saturated."""
        self._sums.add(results.sums)
        self._entries.add(results.entries)
        if results.extremes is not None:
            self._extremes.add(results.extremes)
        self._matrices.add(floats.reshape(-1, 1))

    def clipped(self) -> dict[str, dict[str, float]]:
        """For each feature, the values that were over its ceiling."""
        return {
            word.name: {"count": count, "percent": 100 * count / self._values}
            for word, count in zip(self._config.words, self._clipped.tolist(), strict=True)
        }

    def rows(self) -> list[dict[str, Any]]:
        keys = ("signal", "least", "greatest", "bits_used", "bits")
        return [dict(zip(keys, row, strict=True)) for row in self._signals()]

    def _signals(self) -> Iterator[tuple[str, float, float, int, int]]:
        config = self._config
        for word, (low, high) in zip(config.words, _bounds(self._features), strict=True):
            yield word.name, low, high, high.bit_length(), word.input_bits
        for word, (low, high) in zip(config.words, _bounds(self._sums), strict=True):
            largest = config.cell.pixels * word.kept_maximum
            used = (high >> word.shift).bit_length()
            yield f"sum {word.name}", low, high, used, largest.bit_length()
        for (i, j), (low, high) in zip(config.pairs, _bounds(self._entries), strict=True):
            name = f"entry {config.words[i].name}:{config.words[j].name}"
            yield name, low, high, _signed_bits(low, high), entry_bits(config)
        extremes = _bounds(self._extremes) if config.peaks else ()
        for extreme, (low, high) in zip(extreme_words(config), extremes, strict=True):
            word = config.words[extreme.features[0]]
            used = (high >> word.shift).bit_length()
            yield extreme.name.replace("_", " "), low, high, used, word.kept_bits + 1
        least, greatest = float(self._matrices.least[0]), float(self._matrices.greatest[0])
        used = _signed_bits(int(least // 1), int(greatest // 1))
        yield "S, above the point", least, greatest, used, integer_bits(config)


def _bounds(extent: Extent) -> Iterator[tuple[int, int]]:
    return zip(map(int, extent.least), map(int, extent.greatest), strict=True)


def _signed_bits(least: int, greatest: int) -> int:
    return max(~least, greatest, 0).bit_length() + 1
