"""The datapath of the video core for covariance, and for co-difference with running means."""

from amaranth.hdl import Module
from amaranth.lib import wiring

from codifference.golden.config import Config
from codifference.golden.packet import packet_layout
from codifference.golden.schedule import SHORTEST_LINE_BEATS, ceil_div, cell_beats, line_beats
from codifference.rtl.blocks.fifo import Fifo
from codifference.rtl.blocks.pipeline import Pipeline
from codifference.rtl.video.datapath import Datapath
from codifference.rtl.video.extractor import Extractor
from codifference.rtl.video.layouts import pixels_layout
from codifference.rtl.video.line_order.line_control import Pace
from codifference.rtl.video.line_order.queues import MomentQueues
from codifference.rtl.video.line_order.running_means import RunningMeans
from codifference.rtl.video.line_order.store import TotalsStore
from codifference.rtl.video.line_order.totals import CellTotals
from codifference.rtl.video.line_order.window import LineWindow
from codifference.support.sizes import Size

# The input queue absorbs one line's rest, and these few clocks that a broken line costs.
_ELASTIC_BEATS = 8


class LineOrder(Datapath):
    """Neither needs a cell's mean in advance, so this keeps no pixels but two lines.

    queue → window → features → array → a strip of totals → outlet
                                  ↑              │
                                  └─ [means] ←───┘
    """

    def __init__(self, config: Config, slack: int) -> None:
        self._extractor = Extractor(config, by_columns=False)
        self._totals = totals = CellTotals(config)
        self._means = RunningMeans(config, totals) if config.running else None
        spacing = totals.folding.clocks
        self._pace = Pace(spacing, SHORTEST_LINE_BEATS, max(spacing, SHORTEST_LINE_BEATS) - 1)
        if self._means:
            loop = max(self._means.loop, totals.latency)
            self._pace = Pace(spacing, cell_beats(config) + loop, loop)
        waiting = self._pace.rest + _ELASTIC_BEATS
        self._elastic = Fifo(pixels_layout(config), waiting, slack=slack, lockstep=True)
        self._window = LineWindow(config, self._pace)
        self._pass_latency = LineWindow.latency + self._extractor.latency + totals.latency
        outlet = TotalsStore if config.running else MomentQueues
        self._outlet = outlet(config, totals.folding, totals.cells, self._pass_latency)
        self.cell_clocks = self._outlet.interval
        fewest_beats = max(self._pace.shortest_line, spacing)
        self.full_rate_width = max(config.cell.width, (fewest_beats - 1) * config.lanes + 1)
        super().__init__(config, packet_layout(config))

        self.blanking_rule = (
            "If a frame's cells take more clocks than its beats, which only a low frame with a "
            "thin last strip can bring about, it needs the difference as vertical blanking."
        )
        if wait := self._last_line_wait(Size(config.max_frame.width, config.cell.height + 1)):
            lines = ceil_div(wait, line_beats(config, config.max_frame.width))
            self.blanking_rule += (
                f" At the full width, a last strip of one line also needs {lines} lines of it, and "
                "each further line of the strip spares one. Only idle clocks within that strip "
                "count towards those lines."
            )
        if config.running:
            self.blanking_rule += (
                f" Narrower frames also need {self._pace.rest + 1} clocks between their lines."
            )

    def pause(self, size: Size) -> int:
        """Idle clocks needed after each frame: only if it is narrow, or ends in a thin strip."""
        return max(2 * self._rest(size), self._shortfall(size), self._last_line_wait(size))

    def credit(self, size: Size, between_lines: int, porch: int) -> int:
        """A last line that waits holds up the next frame's first, so later gaps come too late."""
        credit, wait = super().credit(size, between_lines, porch), self._last_line_wait(size)
        gaps = (size.height - 1) % self.config.cell.height * between_lines
        return min(credit, self.pause(size) - wait + gaps) if wait > gaps else credit

    def _rest(self, size: Size) -> int:
        """The most clocks that the window loses after each line."""
        return (self._pace.rest + 2) * (size.width < self.full_rate_width)

    def _shortfall(self, size: Size) -> int:
        """By how many clocks a frame's packets outlast its beats."""
        columns, rows = map(ceil_div, size, self.config.cell)
        return columns * rows * self.cell_clocks - size.height * line_beats(self.config, size.width)

    def _last_line_wait(self, size: Size) -> int:
        """Clocks that a frame's last line takes, if it must wait for room in the outlet."""
        above, last = divmod(size.height - 1, self.config.cell.height)
        line = line_beats(self.config, size.width)
        excess = 2 * ceil_div(size.width, self.config.cell.width) - self._outlet.capacity
        # The strip above began to leave during its own last line.
        wait = (excess + 2) * self.cell_clocks + self._pass_latency - (last + 1) * line
        return wait if above and excess > 0 and wait > line else 0

    def latency(self, size: Size) -> int:
        """The most clocks from a frame's last beat to that of its last packet, if never stalled."""
        lines = max(line_beats(self.config, size.width), 1) + (size.height + 1) * self._rest(size)
        cells = 2 * ceil_div(size.width, self.config.cell.width) * self.cell_clocks
        queue = self._elastic.latency + 2 * SHORTEST_LINE_BEATS
        return lines + cells + queue + self._pass_latency + self._outlet.latency

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.elastic = elastic = self._elastic
        m.submodules.window = window = self._window
        m.submodules.extractor = extractor = self._extractor
        m.submodules.totals = totals = self._totals
        m.submodules.outlet = outlet = self._outlet

        wiring.connect(m, wiring.flipped(self.i), elastic.i)
        wiring.connect(m, elastic.o, window.i)
        wiring.connect(m, window.o, extractor.i)
        m.d.comb += totals.vectors.eq(extractor.o.payload.vectors)
        self._send_places(m, totals)
        wiring.connect(m, totals.o, outlet.i)
        wiring.connect(m, outlet.o, wiring.flipped(self.o))
        m.d.comb += [self.room.eq(elastic.room), window.room.eq(outlet.room)]
        if means := self._means:
            m.submodules.means = means
            self._send_places(m, means)
            wiring.connect(m, totals.row, means.row)
            m.d.comb += [totals.means.eq(means.means), totals.has_means.eq(means.has_means)]
        return m

    def _send_places(self, m: Module, block: CellTotals | RunningMeans) -> None:
        """Give a block each beat's place, as far ahead of its features as the block needs."""
        pipeline, beat, wait = Pipeline(m), self._window.o, self._extractor.latency - block.lead
        m.d.comb += [
            block.place.valid.eq(pipeline.strobe(beat.valid, wait, "valid")),
            block.place.payload.eq(pipeline.delay(beat.payload.place, wait, "place")),
        ]
