"""The covariance datapath of the video core."""

from amaranth.hdl import Module
from amaranth.lib import wiring

from codifference.golden.config import Config
from codifference.golden.packet import packet_layout
from codifference.golden.schedule import SHORTEST_LINE_BEATS, ceil_div, line_beats
from codifference.rtl.blocks.fifo import Fifo
from codifference.rtl.video.datapath import Datapath
from codifference.rtl.video.extractor import Extractor
from codifference.rtl.video.layouts import pixels_layout
from codifference.rtl.video.line_order.readout import LineReadout
from codifference.rtl.video.line_order.totals import CellTotals
from codifference.rtl.video.line_order.window import LineWindow
from codifference.support.sizes import Size

# Beats that the input queue holds. It absorbs the few clocks that a broken line costs.
_ELASTIC_BEATS = 200


class LineOrder(Datapath):
    """Covariance needs no means, so it keeps no pixels but two lines.

    queue → window → features → products → a strip of totals → queues → finishers
    """

    def __init__(self, config: Config, slack: int) -> None:
        self.config = config
        self._elastic = Fifo(pixels_layout(config), _ELASTIC_BEATS, slack=slack, lockstep=True)
        self._extractor = Extractor(config, by_columns=False)
        self._totals = totals = CellTotals(config)
        folding = totals.folding
        self._window = LineWindow(config, folding.clocks)
        self._readout = LineReadout(config, folding)
        self.cell_clocks = self._readout.interval
        self.full_rate_width = max(
            config.cell.width, (max(SHORTEST_LINE_BEATS, folding.clocks) - 1) * config.lanes + 1
        )
        self.blanking_rule = (
            "If a frame's cells take more clocks than its beats, which only a low frame with a "
            "thin last strip can bring about, it needs the difference as vertical blanking."
        )

        # A strip of one line can end straight after a whole one. Little has left by then.
        self._pass_latency = LineWindow.latency + self._extractor.latency + totals.latency
        beats = line_beats(config, config.max_frame.width)
        waiting = 2 * totals.cells - max(0, beats // self.cell_clocks - 1)
        self._headers, self._moments = (
            Fifo(
                layout,
                waiting * folding.clocks,
                slack=self._pass_latency + 1,
                registered=config.tuning != "ice40",
                leisurely=config.tuning != "ice40" and folding.clocks == 1,
            )
            for layout in (folding.header_layout, folding.moments_layout)
        )
        super().__init__(config, packet_layout(config))

    def pause(self, size: Size) -> int:
        """Idle clocks needed after each frame: some only if it is low and ends in a thin strip."""
        columns, rows = map(ceil_div, size, self.config.cell)
        return max(
            0, columns * rows * self.cell_clocks - size.height * line_beats(self.config, size.width)
        )

    def latency(self, size: Size) -> int:
        """The most clocks from a frame's last beat to that of its last packet, if never stalled."""
        # A narrow line rests after its end, and so may the one before it.
        resting = 2 * SHORTEST_LINE_BEATS * (size.width < self.full_rate_width)
        line = max(line_beats(self.config, size.width), 1) + resting
        cells = 2 * ceil_div(size.width, self.config.cell.width)
        queues = self._elastic.latency + self._headers.latency + 2 * SHORTEST_LINE_BEATS
        return line + cells * self.cell_clocks + queues + self._pass_latency + self._readout.latency

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.elastic = elastic = self._elastic
        m.submodules.window = window = self._window
        m.submodules.extractor = extractor = self._extractor
        m.submodules.totals = totals = self._totals
        m.submodules.headers = headers = self._headers
        m.submodules.moments = moments = self._moments
        m.submodules.readout = readout = self._readout

        wiring.connect(m, wiring.flipped(self.i), elastic.i)
        wiring.connect(m, elastic.o, window.i)
        wiring.connect(m, window.o, extractor.i)
        wiring.connect(m, extractor.o, totals.i)
        wiring.connect(m, totals.header, headers.i)
        wiring.connect(m, totals.moments, moments.i)
        wiring.connect(m, headers.o, readout.header)
        wiring.connect(m, moments.o, readout.moments)
        wiring.connect(m, readout.o, wiring.flipped(self.o))
        m.d.comb += self.room.eq(elastic.room)
        m.d.sync += window.room.eq(headers.room & moments.room)
        return m
