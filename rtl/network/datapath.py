"""The network core behind its framer: whole frames in, decisions out."""

from amaranth.hdl import Module
from amaranth.lib import wiring

from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.packets import network_packet
from codifference.golden.network.plan import cell_budget
from codifference.golden.schedule import ceil_div
from codifference.rtl.blocks.fifo import flow
from codifference.rtl.network.hidden import HiddenLayer
from codifference.rtl.network.judge import Judge
from codifference.rtl.network.scaled_cells import network_cells
from codifference.rtl.network.tables import LOAD
from codifference.rtl.network.window import OutputWindow
from codifference.rtl.video.datapath import Datapath
from codifference.support.sizes import Size

# From one row's last step to the first of the row that waited for its slot, without the layers.
_ROW_CHANGE_CLOCKS = 8


class CellNetwork(Datapath):
    """scaler → cells → coordinates → hidden layer → output window → judge

    A frame's last rows are scored after its last pixel, and `pause` is the time that takes. The
    words of `load` replace weights.
    """

    def __init__(self, config: NetworkConfig, slack: int) -> None:
        self._config, video = config, config.video
        self._cells = network_cells(config, slack)
        self._hidden, self._window = HiddenLayer(config), OutputWindow(config)
        self.judge = Judge(config)
        self.load = flow(LOAD).create(path=("load",))

        self.cell_clocks = max(self._cells.cell_clocks, self._hidden.clocks, self.judge.clocks)
        self._row_change = self._hidden.lag + _ROW_CHANGE_CLOCKS
        columns = ceil_div(self._row_change, cell_budget(config.described) - self.judge.clocks)
        self.full_rate_width = max(self._cells.full_rate_width, columns * video.cell.width)
        self.blanking_rule = (
            f"{self._cells.blanking_rule} Its last rows of cells are then scored, which takes "
            f"{self.judge.clocks} clocks a cell."
        )
        super().__init__(video, network_packet(config))

    def pause(self, size: Size) -> int:
        """Idle clocks needed after each frame."""
        return self._cells.pause(size) + self._last_rows(size, spare=1)

    def credit(self, size: Size, between_lines: int, porch: int) -> int:
        return self._cells.credit(size, between_lines, porch)

    def latency(self, size: Size) -> int:
        """The most clocks from a frame's last beat to that of its summary, if never stalled."""
        front = self._cells.latency(size) + self._hidden.latency
        return front + self._last_rows(size, spare=2)

    def _last_rows(self, size: Size, spare: int) -> int:
        """Clocks to score the rows that reach the frame's last one, and `spare` more."""
        cell, window = self._config.video.cell, self._config.model.layers.window
        rows = min(size.height // cell.height, window.height // 2 + spare)
        row = size.width // cell.width * self.judge.clocks + self._row_change
        return rows * row + 2 * (self._hidden.clocks + self.judge.latency) + self._row_change

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.cells = cells = self._cells
        m.submodules.hidden = hidden = self._hidden
        m.submodules.window = window = self._window
        m.submodules.judge = judge = self.judge
        wiring.connect(m, wiring.flipped(self.i), cells.i)
        wiring.connect(m, cells.o, hidden.i)
        wiring.connect(m, hidden.o, window.i)
        wiring.connect(m, window.o, judge.i)
        wiring.connect(m, judge.o, wiring.flipped(self.o))
        for block in (hidden, window):
            wiring.connect(m, self.load, block.load)
        m.d.comb += self.room.eq(cells.room)
        return m
