"""The line-order datapath for a camera that leaves three or more clocks a pixel."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from codifference.golden.config import Config
from codifference.golden.schedule import ceil_div
from codifference.rtl.blocks.fifo import Fifo
from codifference.rtl.blocks.pipeline import Pipeline
from codifference.rtl.video.extractor import Extractor
from codifference.rtl.video.layouts import pixels_layout
from codifference.rtl.video.line_order.outlet import Outlet
from codifference.rtl.video.line_order.store import TotalsStore
from codifference.rtl.video.line_order.timing import ELASTIC_BEATS, ByLines
from codifference.rtl.video.serial.means import SerialMeans
from codifference.rtl.video.serial.outlets import PacketQueue, SerialMoments
from codifference.rtl.video.serial.ring import Ring
from codifference.rtl.video.serial.totals import ROW_LEAD, SerialTotals
from codifference.rtl.video.serial.window import STEP_CLOCKS, SerialWindow

# Steps that a line may take beyond its pixels: to close it, and for a frame's opening line to end.
_SPARE_STEPS = 3
# A line must make up for its edge cell's rest within this many whole cells.
_MOST_CELLS = 8


class SerialOrder(ByLines):
    """Takes a cell's row at two clocks a pixel, and rests while its totals go to RAM one by one.

        queue → window → features → ring → a strip of totals → outlet
                                      ↑     │
                                      └─ [means]

    The queue takes the pixels that come meanwhile. Build it only if it `keeps_up`. A strip's cells
    all end in one line. With `whole_strip` they can all wait, for an output that takes its time.
    """

    def __init__(self, config: Config, slack: int, *, whole_strip: bool) -> None:
        self._extractor, self._ring = Extractor(config, by_columns=False), Ring(config)
        self._totals = totals = SerialTotals(config, self._ring)
        self._means = SerialMeans(config, self._ring) if config.running else None
        # From the window's last pixel of a row to the row's `start`.
        self._lag = self._extractor.latency + self._ring.latency - ROW_LEAD
        # A packet has three words beside the totals, and a place lasts as long as the rest.
        rest = max(self._ring.rest, totals.folding.clocks + 2, self._lag)
        if self._means:
            rest = max(rest, self._lag + self._means.latency - self._extractor.latency)
        self._window = SerialWindow(config, rest)

        clocks, width = config.clocks_per_pixel, config.cell.width

        def late(pixels: int) -> bool:
            needed = STEP_CLOCKS * (pixels + _SPARE_STEPS) + ceil_div(pixels, width) * rest
            return needed > clocks * pixels

        longest = _MOST_CELLS * width + 1
        self.keeps_up = not late(longest)
        self.full_rate_width = max([width, *(w + 1 for w in range(longest) if late(w))])
        self._line_rest = rest + STEP_CLOCKS * _SPARE_STEPS
        waiting = ceil_div(2 * self._line_rest, clocks) + ELASTIC_BEATS
        self._elastic = Fifo(
            pixels_layout(config), waiting, slack=slack, registered=config.tuning != "ice40"
        )
        self._pass_latency = SerialWindow.latency + self._lag + ROW_LEAD + totals.folding.clocks + 2
        self._queue_latency = self._elastic.latency + waiting * clocks
        self._outlet = self._make_outlet(config, whole_strip)
        super().__init__(config)
        self.bursts = self._outlet.capacity < totals.cells

    def _make_outlet(self, config: Config, whole_strip: bool) -> Outlet:
        folding, cells = self._totals.folding, self._totals.cells
        if config.fixed_point or not config.running:
            outlet = TotalsStore if config.running else SerialMoments
            return outlet(config, folding, cells, self._pass_latency)
        # Those that end during the stall of two cells' pixels in clocks, which every core absorbs.
        stalled = ceil_div(2 * config.cell.height, config.clocks_per_pixel)
        cells = cells if whole_strip else min(cells, stalled)
        return PacketQueue(config, folding, max(cells, 2), self._pass_latency)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.elastic = elastic = self._elastic
        m.submodules.window = window = self._window
        m.submodules.extractor = extractor = self._extractor
        m.submodules.ring = ring = self._ring
        m.submodules.totals = totals = self._totals
        m.submodules.outlet = outlet = self._outlet
        wiring.connect(m, wiring.flipped(self.i), elastic.i)
        wiring.connect(m, elastic.o, window.i)
        wiring.connect(m, window.o, extractor.i)
        wiring.connect(m, totals.o, outlet.i)
        wiring.connect(m, outlet.o, wiring.flipped(self.o))

        pipeline, valid, place = Pipeline(m), window.o.valid, window.o.payload.place
        ended = valid & place.cell_end
        start = pipeline.strobe(ended, self._lag, "ended")
        m.d.comb += [
            self.room.eq(elastic.room),
            window.room.eq(outlet.room),
            ring.vector.eq(extractor.o.payload.vectors[0]),
            # A damaged frame may have gaps in its lines, where RAM was never written.
            ring.valid.eq(
                pipeline.strobe(valid & ~place.marks.damaged, extractor.latency, "valid")
            ),
            ring.ended.eq(pipeline.strobe(ended, extractor.latency, "ended")),
        ]
        held = pipeline.keep(place, start, "place")
        blocks: list[Any] = [totals, self._means] if self._means else [totals]
        for block in blocks:
            m.d.comb += [block.start.eq(start), block.place.eq(held), block.head.eq(ring.head)]
        if isinstance(outlet, PacketQueue):
            m.d.comb += outlet.coming.eq(totals.coming)
        if means := self._means:
            m.submodules.means = means
            m.d.comb += [ring.means.eq(means.means), ring.has_means.eq(means.has_means)]
        return m
