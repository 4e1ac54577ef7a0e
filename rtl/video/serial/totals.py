"""Adds each row of a cell to the rows above it, one total a clock."""

from dataclasses import replace
from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from codifference.golden.config import Config
from codifference.golden.schedule import ceil_div
from codifference.rtl.blocks.counters import count
from codifference.rtl.blocks.fifo import flow
from codifference.rtl.blocks.memory import ram, read_time, settled_read, write
from codifference.rtl.blocks.pipeline import Pipeline, choose, resized
from codifference.rtl.video.layouts import place_layout
from codifference.rtl.video.line_order.folding import Folding, with_room_for_marks
from codifference.rtl.video.line_order.totals import folded_layout
from codifference.rtl.video.serial.ring import Ring

# By so many clocks, `start` comes ahead of a row's first total.
ROW_LEAD = 3


def row_members(config: Config, ring: Ring) -> dict[str, Any]:
    """A row of a cell as it leaves the ring. Its `place` holds from the clock after `start`."""
    return {"start": In(1), "place": In(place_layout(config)), "head": In(ring.head.shape())}


class SerialTotals(wiring.Component):
    """Keeps a strip's totals in a RAM of one total a word, in the order in which they pass.

    On a cell's last row they leave on `o`, a clock after they came, and `coming` rises with the
    row's `start`, a clock late. `place` must hold until the last has left.
    """

    def __init__(self, config: Config, ring: Ring) -> None:
        self._config = config
        self.cells = ceil_div(config.max_frame.width, config.cell.width)
        ranges = {
            name: replace(row, maximum=row.maximum * config.cell.height)
            for name, row in ring.ranges.items()
        }
        if config.running:
            ranges = with_room_for_marks(ranges)
        self.folding = Folding(len(ranges), [list(ranges)], ranges)
        super().__init__(
            {
                **row_members(config, ring),
                "coming": Out(1),
                "o": Out(flow(folded_layout(self.folding))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline, tuning, place = Pipeline(m), self._config.tuning, self.place
        clocks, bits = self.folding.clocks, self.folding.layout.size
        memory = ram(m, "rows", bits, self.cells * clocks)
        wait = read_time(tuning, memory.depth)
        begins = pipeline.strobe(self.start, ROW_LEAD - wait - 1, "start")
        ends = pipeline.timer(begins, clocks, "ends")
        reading = pipeline.latch(begins, ends, "reading")
        writing = pipeline.strobe(reading, wait + 1, "writing")
        line_done = pipeline.strobe(ends, wait + 1, "done") & place.marks.line_end
        read_address = Signal(range(memory.depth))
        write_address = Signal.like(read_address)
        count(m, read_address, reading, clear=line_done)
        count(m, write_address, writing, clear=line_done)

        row = resized(self.head, bits)
        above = settled_read(m, memory, read_address, tuning)
        # In a damaged frame, a cell may have had no top row.
        top = pipeline.delay(place.top | place.marks.damaged, 1, "top")
        total = pipeline.delay(choose(top, row, (above + row)[:bits]), 1, "total")
        write(m, memory, write_address, total, writing)
        # Once a frame is damaged only its last cell leaves, so that it cannot hold up the next.
        leaving = Mux(place.marks.damaged, place.marks.frame_end, place.bottom)
        m.d.comb += [
            self.coming.eq(pipeline.strobe(self.start, 1, "start") & leaving),
            self.o.valid.eq(pipeline.strobe(reading & leaving, wait + 1, "leaving")),
            self.o.payload.word.eq(total),
            self.o.payload.marks.eq(place.marks),
        ]
        return m
