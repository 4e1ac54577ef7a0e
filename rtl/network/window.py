"""The output layer: a filter over a window of cells."""

from itertools import product
from math import prod

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.layers import HIDDEN_BITS
from codifference.golden.network.plan import network_plan
from codifference.golden.network.weights import total_bits, weight_layout
from codifference.golden.schedule import next_power_of_two
from codifference.rtl.blocks.fifo import flow
from codifference.rtl.blocks.memory import ram, read, write
from codifference.rtl.blocks.pipeline import Pipeline, data_register, select
from codifference.rtl.network.hidden import hidden_signature
from codifference.rtl.network.layer import LEAD, Layer, layer_latency
from codifference.rtl.network.stepping import look_up, loops
from codifference.rtl.network.tables import LOAD

# From a step of the walk: its address, the RAM, the RAM's register, and the edge's mask.
_FETCH_CLOCKS = 4


def scores_signature(config: NetworkConfig) -> wiring.Signature:
    """A cell is `begun` in a clock after there was `room`. Its scores follow, pass by pass.

    A frame is `open` from its first cell until it is `done`, which waits for `finished`: all its
    cells are begun. `damaged` and `after_gap` are the frame's.
    """
    scores = data.ArrayLayout(signed(score_bits(config)), network_plan(config).output.totals)
    states = ("begun", "row_end", "open", "finished", "damaged", "after_gap")
    return wiring.Signature(
        {"scores": Out(flow(scores)), "room": In(1), "done": In(1), **dict.fromkeys(states, Out(1))}
    )


def score_bits(config: NetworkConfig) -> int:
    return max(total_bits(config)[1], 2)


def window_latency(config: NetworkConfig) -> int:
    """Clocks from a cell's last step to its last scores."""
    return _FETCH_CLOCKS - LEAD + layer_latency(network_plan(config).output)


class OutputWindow(wiring.Component):
    """Keeps one row of hidden values more than the window is high, and scores a row at a time.

    A row is scored once the rows under it are complete, or the frame has ended. The next frame
    waits until this one is `done`. `o.row_end` comes with a cell's scores.
    """

    def __init__(self, config: NetworkConfig) -> None:
        self._plan = plan = network_plan(config)
        self._window, video = config.model.layers.window, config.described
        self._columns = max(1, video.max_frame.width // video.cell.width)
        self._tuning = video.tuning
        self._slots = self._window.height + 1
        tables = weight_layout(config).tables
        self._layer = Layer(
            plan.output,
            tables["output_weights"],
            tables["output_biases"],
            unsigned(HIDDEN_BITS),
            score_bits(config),
            video.registers,
        )
        self._latency = window_latency(config)
        super().__init__(
            {
                "i": In(hidden_signature(config)),
                "o": Out(scores_signature(config)),
                "load": In(flow(LOAD)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline, plan, window, i, o = Pipeline(m), self._plan, self._window, self.i, self.o
        m.submodules.layer = layer = self._layer
        wiring.connect(m, wiring.flipped(self.load), layer.load)
        wiring.connect(m, layer.o, wiring.flipped(o.scores))
        half = window.height // 2

        running, step, row_end, row_done = (
            Signal(name=name) for name in ("running", "step", "row_end", "row_done")
        )
        word, across, down, turn = loops(
            m,
            step,
            word=range(plan.words),
            across=range(0, window.width, plan.ports.width),
            down=range(0, window.height, plan.ports.height),
            turn=range(plan.output.passes),
        )
        cell_done = step & turn.last
        m.d.comb += [
            step.eq(running & ~(i.words.valid & plan.single_port)),
            row_done.eq(cell_done & row_end),
        ]
        self._admit(m, row_done)
        address, columns, row_stored, ended = self._store_rows(m)

        # Rows that are there, a bit each: from the one being scored down, and those above it.
        ahead = Signal(half + 2)
        behind = Signal(half)
        column = Signal(range(self._columns + 1))
        (top,) = loops(m, row_done, top=range(self._slots))
        possible = ahead[half] | (ended & ahead[0])
        m.d.sync += [
            o.begun.eq(possible & o.room & ~o.begun & (~running | (cell_done & ~row_end))),
            running.eq(o.begun | (running & ~cell_done)),
            o.finished.eq(ended & ~ahead[0] & ~o.done),
        ]
        _gauge(m, ahead, row_stored, row_done)
        with m.If(o.begun):
            m.d.sync += row_end.eq(column + 1 >= columns)
        with m.If(cell_done):
            m.d.sync += column.eq(Mux(row_end, 0, column + 1))
        with m.If(o.done | row_done):
            m.d.sync += behind.eq(Mux(o.done, 0, Cat(1, behind)))
        present = [*reversed(behind), *ahead[: half + 1], *[Const(0)] * plan.ports.height]

        values = []
        for y, x in product(*map(range, reversed(plan.ports))):
            at = data_register(signed((self._columns + window.width).bit_length() + 1), "at")
            m.d.sync += at.eq(column + (across.index + x - window.width // 2))
            row = Cat(down.index + y, Const(0, len(present).bit_length()))
            slot = self._slot(top.index + down.index, y - half)
            read_word, slot = (pipeline.delay(each, 1, "read") for each in (word.index, slot))
            source = self._address(read_word, slot, at)
            fetched = self._copy(m, f"rows_{y}_{x}", address, source)
            inside = pipeline.delay(select(row, present), 1, "present") & ~at[-1] & (at < columns)
            masked = Mux(pipeline.delay(inside, 2, "inside"), pipeline.delay(fetched, 1, "word"), 0)
            values.append(pipeline.delay(masked, 1, "values"))
        m.d.comb += [
            layer.step.eq(pipeline.strobe(step, _FETCH_CLOCKS - LEAD, "step")),
            layer.values.eq(Cat(values)),
            o.row_end.eq(pipeline.delay(row_end, self._latency, "row_end")),
        ]
        return m

    def _admit(self, m: Module, row_done: Value) -> None:
        """Let a cell in if its row has a slot, and no other frame is still here."""
        i, o = self.i, self.o
        claimed = Signal(self._window.height // 2 + 2)
        closed = Signal()
        _gauge(m, claimed, i.begun & i.tag.new_row, row_done)
        m.d.comb += i.admitted.eq(~closed & ~(i.tag.new_row & claimed[-1]))
        with m.If(i.begun):
            m.d.sync += [
                o.open.eq(1),
                closed.eq(i.tag.frame_end),
                o.damaged.eq(i.tag.damaged),
                o.after_gap.eq(i.tag.after_gap),
            ]
        with m.If(o.done):
            m.d.sync += [o.open.eq(0), closed.eq(0)]

    def _store_rows(self, m: Module) -> tuple[Value, Value, Value, Value]:
        """The write address, the frame's columns, a pulse for each row stored, and its end."""
        i = self.i
        column = Signal(range(self._columns + 1))
        # The least of any row, so that even a broken frame reads only what was written.
        columns = Signal(len(column), init=(1 << len(column)) - 1)
        filling, ended, row_stored = (Signal(name=n) for n in ("filling", "ended", "row_stored"))
        (word,) = loops(m, i.words.valid, stored_word=range(self._plan.words))
        (slot,) = loops(m, row_stored, stored_slot=range(self._slots))
        m.d.comb += row_stored.eq(filling & (i.new_row | i.frame_end))
        m.d.sync += [
            column.eq(Mux(i.new_row, 0, column + (i.words.valid & word.last))),
            filling.eq(i.new_row | (filling & ~i.frame_end)),
            ended.eq(i.frame_end | (ended & ~self.o.done)),
        ]
        with m.If(self.o.done):
            m.d.sync += columns.eq(columns.init)
        with m.Elif(row_stored & (column < columns)):
            m.d.sync += columns.eq(column)
        return self._address(word.index, slot.index, column), columns, row_stored, ended

    def _slot(self, start: Value, offset: int) -> Value:
        entries = [(k + offset) % self._slots for k in range(2 * self._slots)]
        return look_up(Cat(start, 0, 0), entries)

    def _address(self, word: Value, slot: Value, column: Value) -> Value:
        words, columns = self._plan.words, self._columns
        return Cat(word[: (words - 1).bit_length()], column[: (columns - 1).bit_length()], slot)

    def _copy(self, m: Module, name: str, target: Value, source: Value) -> Value:
        """One copy of the rows, and the word that it reads."""
        words, single_port = self.i.words, self._plan.single_port
        sides = (self._plan.words, self._columns)
        depth = self._slots * prod(map(next_power_of_two, sides))
        if self._tuning == "ecp5":
            # Yosys would cut any other depth into banks, with a multiplexer before the register.
            depth = next_power_of_two(depth)
        memory = ram(m, name, len(words.payload), depth, single_port=single_port)
        pipeline = Pipeline(m)
        writing = pipeline.strobe(words.valid, 1, "writing")
        target, enable = pipeline.delay(target, 1, "target"), Const(1)
        if single_port:
            shared = Signal(range(depth))
            m.d.comb += shared.eq(Mux(writing, target, source))
            target, source, enable = shared, shared, ~writing
        write(m, memory, target, pipeline.delay(words.payload, 1, "written"), writing)
        word: Value = read(m, memory, source, enable)
        return word


def _gauge(m: Module, level: Signal, up: Value, down: Value) -> None:
    """A count as so many ones from the low end, so that one bit says whether it is over a limit."""
    with m.If(up != down):
        m.d.sync += level.eq(Mux(up, Cat(1, level), level[1:]))
