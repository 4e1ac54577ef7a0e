"""Rows of cells' hidden values, as the engine's windows read them."""

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.layers import HIDDEN_BITS
from codifference.golden.network.plan import network_plan
from codifference.golden.network.rates import largest_grid
from codifference.golden.schedule import next_power_of_two
from codifference.rtl.blocks.memory import ram, read, write
from codifference.rtl.blocks.pipeline import Pipeline
from codifference.rtl.network.activation import words_signature
from codifference.rtl.network.stepping import look_up


def read_clocks(config: NetworkConfig) -> int:
    """An iCE40's RAM is quick enough to do without a register behind it."""
    return 1 + (config.video.tuning != "ice40")


class LineBuffer(wiring.Component):
    """A ring of at least `rows` rows, with `words` a cell, and a copy of it for each read port.

    A word of `i` is written to `target`. With a single port, nothing is read in that clock.
    Each of `o` follows its `sources` by `read_clocks`, and is zero unless `inside`.
    """

    def __init__(self, config: NetworkConfig, rows: int, words: int) -> None:
        self._plan = plan = network_plan(config)
        self._clocks, ports = read_clocks(config), plan.ports.pixels
        # Single-port RAMs have room to spare. An ECP5's would be cut into banks, with a
        # multiplexer before the output register.
        rounded = plan.single_port or config.video.tuning == "ecp5"
        self.rows = next_power_of_two(rows) if rounded else rows
        sides = {"word": words, "column": largest_grid(config).width, "row": self.rows}
        address = data.StructLayout({name: (n - 1).bit_length() for name, n in sides.items()})
        self._depth = self.rows << address["row"].offset
        super().__init__(
            {
                "i": In(words_signature(config)),
                "target": In(address),
                "sources": In(data.ArrayLayout(address, ports)),
                "inside": In(ports),
                "o": Out(data.ArrayLayout(HIDDEN_BITS * plan.word, ports)),
            }
        )

    def wrapped(self, position: Value, offset: int) -> Value:
        """The row of the ring for `position + offset`. A position lies within two turns of it."""
        entries = [(k + offset) % self.rows for k in range(2 * self.rows)]
        return look_up(Cat(position, Const(0, len(entries).bit_length())), entries)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline, single_port = Pipeline(m), self._plan.single_port
        writing, word, target = self.i.valid, self.i.payload, self.target.as_value()
        for port, address in enumerate(self.sources):
            memory = ram(m, f"rows_{port}", len(word), self._depth, single_port=single_port)
            source, enable = address.as_value(), Const(1)
            if single_port:
                shared = Signal(range(memory.depth))
                m.d.comb += shared.eq(Mux(writing, target, source))
                target, source, enable = shared, shared, ~writing
            write(m, memory, target, word, writing)
            fetched = pipeline.delay(read(m, memory, source, enable), self._clocks - 1, "word")
            inside = pipeline.delay(self.inside[port], self._clocks, "inside")
            m.d.comb += self.o[port].eq(Mux(inside, fetched, 0))
        return m
