"""How the work on one pixel is spread over a pass of a few clocks.

A pass visits every word of a cell's totals in RAM, one a clock. A word has three lanes, each with
an adder of its own. Features take turns of two clocks, so a turn has two words:

| lane | first word | second word |
|---|---|---|
| levels | Σ f | the diagonal entry |
| extremes | Σ f of this row, for the running mean | the high |
| pairs | an entry off the diagonal, or n | another |

A level of light takes one more turn, for its low.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple, Self

from amaranth.hdl import Cat, Module, Signal, Value

from codifference.golden.config import Config
from codifference.golden.features import LEVELS
from codifference.rtl.descriptor.extremes import smoothed_feature

LANES = ("pairs", "levels", "extremes")
# Times count from the clock in which a pixel's window comes. In turn k, its feature is picked at
# `PICKED` + 2k, and is known from `KNOWN` + 2k. The totals' word w is out of RAM at `FETCHED` + w.
PICKED, KNOWN, FETCHED = 1, 4, 6
# With fewer, the count of the cells that wait could not follow the narrowest ones.
_LEAST_TURNS = 5

# What a word holds, as in `coordinate_order`: () is n.
Total = tuple[int, ...]


class Turn(NamedTuple):
    feature: int | None = None
    # The feature's second turn, which is for its extremes alone.
    again: bool = False

    @property
    def summed(self) -> bool:
        return self.feature is not None and not self.again


@dataclass(frozen=True)
class Passes:
    config: Config
    turns: tuple[Turn, ...]

    @classmethod
    def of(cls, config: Config) -> Self:
        """The shortest. A mean moves during the turn after its own, so the last is not `summed`."""
        # Levels come last, for their second turns. Sums of many pixels need some clocks to settle.
        names = sorted(config.features, key=lambda name: (name in LEVELS, name in ("i", "il")))
        turns = [Turn()] * (names[0] == "il")
        for k in map(config.features.index, names):
            turns += [Turn(k), *[Turn(k, again=True)] * ((k, -1) in config.peaks)]
        turns += [Turn()] * turns[-1].summed
        passes = cls(config, tuple(turns))
        while len(passes.turns) < _LEAST_TURNS or not passes.pair_words:
            passes = cls(config, (Turn(), *passes.turns))
        return passes

    @property
    def clocks(self) -> int:
        return 2 * len(self.turns)

    def turn_of(self, feature: int) -> int:
        return self.turns.index(Turn(feature))

    @cached_property
    def pair_words(self) -> dict[int, Total]:
        """The pairs' lane, with each pair in the order of the turns. Empty if they do not fit.

        A pair can be added once its second deviation is known, and until the next pixel's replaces
        its first. That may be in the next pass, so a row of a cell ends with a pass of zeros.
        """
        features = sorted(range(len(self.config.features)), key=self.turn_of)
        words: dict[int, Total] = {}
        for pair in combinations(features, 2):
            first, second = (2 * self.turn_of(k) + 2 for k in pair)
            times = (time % self.clocks for time in range(second, first + self.clocks))
            if (word := next((word for word in times if word not in words), None)) is None:
                return {}
            words[word] = pair
        spare = [word for word in range(self.clocks) if word not in words]
        return dict(sorted((words | {spare[0]: ()}).items())) if spare else {}

    @property
    def count_word(self) -> int:
        """The word of the pairs' lane that has n."""
        return next(word for word, pair in self.pair_words.items() if not pair)

    @cached_property
    def words(self) -> dict[str, dict[int, Total]]:
        """For each lane that is read out, the total in each word that has one."""
        levels: dict[int, Total] = {}
        extremes: dict[int, Total] = {}
        for index, (k, again) in enumerate(self.turns):
            if k is None:
                continue
            if not again:
                levels |= {2 * index: (k,), 2 * index + 1: (k, k)}
            # The high of a smoothed level has to wait for its second turn.
            if again == (k == smoothed_feature(self.config)):
                extremes[2 * index + (not again)] = (k, k, 1)
            if again:
                extremes[2 * index + 1] = (k, k, -1)
        pairs = {word: tuple(sorted(pair)) for word, pair in self.pair_words.items()}
        lanes = dict(zip(LANES, (pairs, levels, extremes), strict=True))
        return {lane: lanes[lane] for lane in LANES[: 2 + self.config.extremes]}

    @property
    def totals(self) -> list[Total]:
        """In the order in which they are read out. n comes before all that is divided by it."""
        return [total for lane in self.words.values() for total in lane.values()]


class Clock:
    """Where a pass has got to, from a ring with one bit for each of its clocks."""

    def __init__(self, m: Module, ring: Value) -> None:
        self._m, self._ring = m, ring

    def at(self, *times: int) -> Value:
        return Cat(self._ring[time % len(self._ring)] for time in times).any()

    def hold(self, value: Value, time: int, name: str) -> Any:
        """`value` as it was at `time`, for the whole pass that follows."""
        register = Signal(len(value), name=name)
        with self._m.If(self.at(time)):
            self._m.d.sync += register.eq(value)
        return register
