"""From another clock, or from none, into `sync`."""

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from codifference.rtl.blocks.fifo import flow
from codifference.rtl.blocks.memory import ram, read
from codifference.rtl.blocks.pipeline import Pipeline

CROSSING_DEPTH = 16
# So marked, Vivado and Quartus keep a synchroniser's flip-flops close, and make no RAM of them.
_SYNCHRONISER = {
    "ASYNC_REG": "TRUE",
    "altera_attribute": "-name SYNCHRONIZER_IDENTIFICATION FORCED_IF_ASYNCHRONOUS",
}


def synchronised(m: Module, value: Value, name: str) -> Value:
    """`value` after two flip-flops. Its bits must not change together."""
    for _ in range(2):
        stage = Signal(len(value), name=name, attrs=_SYNCHRONISER)
        m.d.sync += stage.eq(value)
        value = stage
    return value


class Crossing(wiring.Component):
    """A queue whose writer, in `domain`, cannot wait and may lose its clock at any moment.

    The edge that brings a word also stores it and moves the pointer, so no word waits for a later
    edge. The reader takes one in every clock, and gives it on `o` a clock after `waiting`. If it
    falls half the queue behind, it skips what is there, and `overflow` marks the place.

    The reset of `domain` may end at any time, since an edge changes only one bit of the pointer.
    """

    def __init__(self, layout: data.Layout, domain: str) -> None:
        self._domain = domain
        super().__init__(
            {"i": In(flow(layout)), "o": Out(flow(layout)), "waiting": Out(1), "overflow": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = CROSSING_DEPTH.bit_length()
        memory = ram(m, "storage", self.i.payload.shape(), CROSSING_DEPTH)
        pointer, port = Signal(bits), memory.write_port(domain=self._domain)
        m.d.comb += [
            port.addr.eq(Cat(pointer[:-2], pointer[-2:].xor())),  # the Gray code of one bit less
            port.data.eq(self.i.payload),
            port.en.eq(self.i.valid),
        ]
        with m.If(self.i.valid):
            m.d[self._domain] += pointer.eq(_gray(_following(_binary(pointer))))

        written, taken = Signal(bits), Signal(bits)
        m.d.comb += [
            self.waiting.eq(written != taken),
            self.o.payload.eq(read(m, memory, _gray(taken[:-1]), 1)),
        ]
        behind = Pipeline(m).strobe((written - taken)[bits - 2 : bits].any(), 1, "behind")
        m.d.sync += [
            written.eq(_binary(synchronised(m, pointer, "pointer"))),
            self.o.valid.eq(self.waiting & ~behind),
            self.overflow.eq(behind),
        ]
        with m.If(behind):
            m.d.sync += taken.eq(written)
        with m.Elif(self.waiting):
            m.d.sync += taken.eq(_following(taken))
        return m


def _following(count: Value) -> Value:
    """count + 1 as gates, which merge with those around them as a carry chain cannot."""
    return Cat(bit ^ count[:k].all() for k, bit in enumerate(count))


def _gray(count: Value) -> Value:
    return count ^ count[1:]


def _binary(code: Value) -> Value:
    return Cat(code[k:].xor() for k in range(len(code)))
