"""The co-difference datapath of the video core."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring

from codifference.golden.config import Config
from codifference.golden.packet import packet_layout
from codifference.golden.schedule import (
    LONGEST_PAUSE_LINES,
    SHORTEST_LINE_BEATS,
    ceil_div,
    cell_beats,
    column_clocks,
    line_beats,
    next_power_of_two,
)
from codifference.rtl.blocks.deep_ram import DelayLine
from codifference.rtl.blocks.pipeline import Pipeline, Term
from codifference.rtl.descriptor.arrays import Accumulators, OplusArray
from codifference.rtl.video.cell_order.means import CellMeans
from codifference.rtl.video.cell_order.readout import FILLING, CellReadout
from codifference.rtl.video.cell_order.shelf import Shelf
from codifference.rtl.video.cell_order.strip import OPENING_COLUMN_CLOCKS, Strip
from codifference.rtl.video.cell_order.window import ColumnWindow
from codifference.rtl.video.datapath import Datapath
from codifference.rtl.video.extractor import Extractor
from codifference.rtl.video.layouts import travel_time
from codifference.rtl.video.positions import position_words
from codifference.support.sizes import Size

# Clocks from a filed cell to its first job, and from a slot that is done with to its next cell.
_HANDOVER, _CREDIT = 2, 6


class CellOrder(Datapath):
    """Keeps a strip of pixels, which the means need anyway, and reads it cell by cell.

        strip → window → features ─┬→ sums → shelf → ÷ → means
                                   │           │           ↓
                                   └→ delay ───┼─────→ ⊕ array → shelves
                                               └──────────→ finishers ←┘

    Only the strip ever waits, and only between cells: it begins one if the shelves have a slot for
    it. So a cell's means are always ready in a known time, and the second pass is the first, late.
    """

    def __init__(self, config: Config, slack: int) -> None:
        self.config, tuning = config, config.tuning
        self._strip = Strip(config, slack)
        self._window = ColumnWindow(config, self._strip.latency)
        self._extractor = Extractor(config, by_columns=True)
        beats, clocks = config.cell.height * cell_beats(config), column_clocks(config)
        self._sums = Accumulators(config, beats, padded=True)
        self._array = OplusArray(config, beats, sums=False, padded=True)
        totals = self._array.totals
        moments = {name: totals[name] for name in totals if name.startswith("moment")}
        weights = {name: totals[name] for name in totals if name not in moments}
        self._readout = CellReadout(config, max(total.scaled_maximum for total in moments.values()))
        self._means = CellMeans(config, borrowing=self._readout.keeping)
        self.cell_clocks = self._readout.interval

        # A narrow cell waits for its neighbour's division, but not as long as a whole one lasts.
        delay = beats + self._sums.latency + clocks + self._means.latency
        self._passed = data.StructLayout(
            {"vectors": self._array.vectors.shape(), "keep": config.lanes, "closing": 1}
        )
        self._delay = DelayLine(self._passed.size, delay, tuning)
        # From a cell's last step until the finishers can begin it.
        front = self._window.latency + self._extractor.latency
        self._transit = (
            front + delay + travel_time(config) + self._array.latency + clocks + _HANDOVER
        )
        # The most cells are under way where whole ones and narrow ones alternate.
        pair = clocks * (cell_beats(config) + 1)
        life = clocks * cell_beats(config) + self._transit + 2 * self.cell_clocks + _CREDIT
        self.slots = next_power_of_two(2 * ceil_div(life, pair))

        self.used_slots = Signal(range(self.slots + 1))
        self._pipeline = Pipeline(Module())
        self._closed = Signal(name="closed")  # the first pass has a cell's last vector
        self._shelves = [
            Shelf(group, clocks, self.slots, tuning) for group in (self._header(), weights, moments)
        ]
        headers, weight_shelf, moment_shelf = self._shelves
        self._readout.attach(headers, weight_shelf, moment_shelf, self.slots)
        self._means.attach(headers, self.slots, self._readout.loan)

        # The pause's own few clocks must not take it past its limit in lines.
        spare = LONGEST_PAUSE_LINES - OPENING_COLUMN_CLOCKS - (clocks - 1)
        fewest = max(SHORTEST_LINE_BEATS, ceil_div(config.cell.height, spare))
        self.full_rate_width = max(config.cell.width, (fewest - 1) * config.lanes + 1)
        self.blanking_rule = (
            f"A frame needs {OPENING_COLUMN_CLOCKS} lines of vertical blanking, a line more for "
            f"each that its last strip of cells lacks of {clocks}, and "
            f"{config.cell.height} clocks."
        )
        super().__init__(config, packet_layout(config))

    def pause(self, size: Size) -> int:
        """Idle clocks needed after each frame: for its opening line, and a thin last strip."""
        rows = 1 + (size.height - 1) % self.config.cell.height
        clocks, line = max(rows, column_clocks(self.config)), line_beats(self.config, size.width)
        return (OPENING_COLUMN_CLOCKS + clocks - rows) * line + self.config.cell.height

    def credit(self, size: Size, between_lines: int, porch: int) -> int:
        """The strip before a thin one is also read while that one's lines come, and after them."""
        above, last = divmod(size.height - 1, self.config.cell.height)
        lacking = max(0, column_clocks(self.config) - last - 1)
        idle = (last + 1) * between_lines + porch if above else 0
        thin = min(lacking * line_beats(self.config, size.width), idle)
        return super().credit(size, between_lines, porch) + thin

    def latency(self, size: Size) -> int:
        """The most clocks from a frame's last beat to that of its last packet, if never stalled."""
        config, line = self.config, max(1, line_beats(self.config, size.width))
        strips = (config.cell.height + column_clocks(config) + OPENING_COLUMN_CLOCKS) * line
        # A column's wait to begin, the one that is only given, and the pause's share.
        columns = 3 * config.cell.height
        cell = self._transit + self.cell_clocks + self._readout.latency
        if line < cell_beats(config):
            # Such strips are slower than their lines, so many may wait. Each can give two cells.
            strips = (
                2 * self._strip.most_waiting * config.cell.height * (2 * cell_beats(config) + 1)
            )
        return self._strip.start_latency + strips + columns + cell

    def elaborate(self, platform: object) -> Module:
        pipeline, m = self._pipeline, self._pipeline.m
        m.submodules.strip = strip = self._strip
        m.submodules.window = window = self._window
        m.submodules.extractor = extractor = self._extractor
        m.submodules.sums = sums = self._sums
        m.submodules.means = means = self._means
        m.submodules.delay = delay = self._delay
        m.submodules.array = array = self._array
        m.submodules.readout = readout = self._readout
        for name, shelf in zip(("headers", "weights", "moments"), self._shelves, strict=True):
            m.submodules[name] = shelf
        wiring.connect(m, wiring.flipped(self.i), strip.i)
        wiring.connect(m, window.o, extractor.i)
        wiring.connect(m, readout.o, wiring.flipped(self.o))
        walker = strip.walker
        m.d.comb += [self.room.eq(strip.room), window.content.eq(strip.content)]
        for name in ("step", "fetching", "giving", "before"):
            m.d.comb += getattr(window, name).eq(getattr(walker, name))
        self._count_slots(m, walker)

        # `closing` and `running` go a clock ahead of their vectors. Until the first of those, the
        # accumulators are closed in every clock, which sweeps out what they held at reset.
        closing = pipeline.strobe(walker.closing, window.latency + extractor.latency - 1, "closing")
        features, travel = extractor.o.payload, travel_time(self.config)
        first, second = map(self._passed, (delay.i, delay.o))
        m.d.sync += delay.running.eq(delay.running | window.o.valid)
        m.d.comb += first.eq(Cat(features.vectors, features.place.keep, closing))
        for totals, passing, running, shelves in (
            (sums, first, delay.running, self._shelves[:1]),
            (
                array,
                pipeline.delay(second, travel, "second"),
                pipeline.strobe(delay.filled, travel, "filled"),
                self._shelves[1:],
            ),
        ):
            closed = pipeline.strobe(passing.closing & running, 1, "closed")
            m.d.comb += [shelf.closing.eq(closed) for shelf in shelves]
            m.d.comb += [
                totals.valid.eq(1),
                totals.first.eq(pipeline.strobe(passing.closing | ~running, 1, "last", init=1)),
                totals.vectors.eq(passing.vectors),
                totals.keep.eq(passing.keep),
            ]
        m.d.comb += [
            self._closed.eq(self._shelves[0].closing),
            means.passed.eq(second.closing & delay.filled),
            array.means.eq(pipeline.delay(means.means, travel, "means")),
        ]
        return m

    def _header(self) -> dict[str, Term]:
        """The words that the first pass files. The widest come first, where the chain is widest."""
        pipeline, totals, time = self._pipeline, self._sums.totals, self._sums.latency
        marks = pipeline.delay(self._extractor.o.payload.place.marks, time, "marks")
        closing = pipeline.strobe(self._closed, time, "closed")
        words: dict[str, Value] = position_words(pipeline.m, self.config, marks, closing)
        packet = packet_layout(self.config)
        words |= {FILLING: Const(0, 1)} if len(packet.words) % packet.words_per_beat else {}
        return {name: totals[name] for name in sorted(totals, key=lambda name: name == "n")} | {
            name: Term(word, max(1, (1 << len(word)) - 1), time=time)
            for name, word in words.items()
        }

    def _count_slots(self, m: Module, walker: Any) -> None:
        used = self.used_slots
        done = self._pipeline.strobe(self._readout.done, 1, "done")
        m.d.sync += used.eq(used + walker.begun - done)
        m.d.comb += walker.room.eq(~used[-1])
