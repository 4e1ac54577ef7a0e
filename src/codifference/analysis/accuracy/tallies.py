"""Statistics of a stream, in memory that does not grow with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codifference.support.arrays import Floats

# A bin is a float32 without its low 16 bits: 128 bins an octave.
_DROPPED_BITS = 16


class Distribution:
    """Non-negative values. The largest is exact, and quantiles are rounded down by under 1%."""

    def __init__(self) -> None:
        self._counts = np.zeros(1 << (31 - _DROPPED_BITS), np.int64)
        self._squares = 0.0
        self.worst = 0.0
        self.worst_at: dict[str, Any] | None = None

    def add(self, values: Floats) -> int | None:
        """Returns the flat index of the largest value, if it is the largest so far."""
        flat = values.ravel()
        bins = flat.astype(np.float32).view(np.int32) >> _DROPPED_BITS
        self._counts += np.bincount(bins, minlength=len(self._counts))
        self._squares += float(flat @ flat)
        if flat.max() <= self.worst:
            return None
        self.worst = float(flat.max())
        return int(flat.argmax())

    @property
    def rms(self) -> float:
        return float(np.sqrt(self._squares / self._counts.sum()))

    def quantiles(self, shares: Any) -> Floats:
        """The smallest values that these shares of all values do not exceed."""
        totals = self._counts.cumsum()
        bins = np.searchsorted(totals, np.maximum(np.multiply(shares, totals[-1]), 1))
        lowest: NDArray[np.float32] = (bins.astype(np.int32) << _DROPPED_BITS).view(np.float32)
        return np.minimum(lowest.astype(np.float64), self.worst)

    def as_dict(self) -> dict[str, Any]:
        median, p99 = self.quantiles([0.5, 0.99]).tolist()
        figures = {"median": median, "p99": p99, "rms": self.rms, "worst": self.worst}
        return figures | ({"worst_at": self.worst_at} if self.worst_at else {})


@dataclass
class Extent:
    """The least and the greatest value of each column."""

    least: Any = None
    greatest: Any = None

    def add(self, rows: NDArray[Any]) -> None:
        axes = tuple(range(rows.ndim - 1))
        least, greatest = rows.min(axis=axes), rows.max(axis=axes)
        self.least = least if self.least is None else np.minimum(self.least, least)
        self.greatest = greatest if self.greatest is None else np.maximum(self.greatest, greatest)


class Sample:
    """Up to `size` rows, drawn evenly from all that were added. The draw is seeded."""

    def __init__(self, size: int, seed: int = 0) -> None:
        self._size, self._random = size, np.random.default_rng(seed)
        self._tickets = np.empty(0)
        self.rows = np.empty(0)

    def add(self, rows: Floats) -> None:
        tickets = np.concatenate([self._tickets, self._random.random(len(rows))])
        kept = np.argsort(tickets)[: self._size]
        self._tickets = tickets[kept]
        self.rows = np.concatenate([self.rows.reshape(-1, *rows.shape[1:]), rows])[kept]
