"""A sensor's pins in: pclk, vsync, href and pixel_data."""

from amaranth.hdl import Cat, ClockDomain, Module, Mux, Signal, Value
from amaranth.lib import data, enum, wiring
from amaranth.lib.cdc import ResetSynchronizer
from amaranth.lib.fifo import AsyncFIFO
from amaranth.lib.wiring import In, Out

from codifference.golden.config import Config
from codifference.golden.pixel_formats import clocks_per_pixel, sensor_bits
from codifference.rtl.blocks.pipeline import data_register
from codifference.rtl.camera.feed import feed, luma_index

# A place comes free again within 8 clocks. A queue of 32 is a fifth slower on ECP5.
CROSSING_DEPTH = 16


class Kind(enum.Enum, shape=2):  # type: ignore[call-arg]
    """What a word that crosses the clocks tells."""

    PIXEL = 0
    LINE_END = 1  # a pixel too
    VSYNC = 2
    LOSS = 3


def sensor_pins(config: Config) -> dict[str, wiring.Member]:
    return {"pclk": In(1), "vsync": In(1), "href": In(1), "pixel_data": In(sensor_bits(config))}


class SensorPort(wiring.Component):
    """Samples a sensor on its own clock, and brings pixels and syncs to `sync` through one queue.

    A sensor cannot wait. If the queue is full, the rest of the line is dropped, and a word that
    says so follows as soon as there is a place. A reset works even while `pclk` stands still.
    While `endless`, every line may start a frame.
    """

    latency = 1

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {**sensor_pins(config), "o": Out(feed(config)), "room": In(1), "endless": In(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.pixel = pixel = ClockDomain(local=True, async_reset=True)
        m.d.comb += pixel.clk.eq(self.pclk)
        # From a register, so that it has no glitch, and long enough to clear the queue's far side.
        resetting = Signal(3, init=0b111)
        m.d.sync += resetting.eq(resetting >> 1)
        # It is held until what the pins show has filled the samplers.
        stages = 2 + (self._config.pclk_edge == "falling")
        m.submodules.reset = ResetSynchronizer(resetting[0], domain="pixel", stages=stages)

        layout = data.StructLayout({"data": len(self.o.data), "kind": Kind})
        m.submodules.crossing = queue = AsyncFIFO(
            width=layout.size, depth=CROSSING_DEPTH, w_domain="pixel", r_domain="sync"
        )
        self._send(m, queue, layout(queue.w_data))
        self._receive(m, queue, layout(queue.r_data))
        return m

    def _sample(self, m: Module) -> Value:
        pins = Cat(self.vsync, self.href, self.pixel_data)
        if self._config.pclk_edge == "falling":
            m.domains.falling = falling = ClockDomain(local=True, clk_edge="neg", reset_less=True)
            early = data_register(len(pins), "early")
            m.d.comb += falling.clk.eq(self.pclk)
            m.d.falling += early.eq(pins)
            pins = early
        sampled = data_register(len(pins), "sampled")
        m.d.pixel += sampled.eq(pins)
        return sampled

    def _send(self, m: Module, queue: AsyncFIFO, word: data.View) -> None:
        config, sampled = self._config, self._sample(m)
        next_blank = sampled[0] == (config.vsync == "high")
        next_active = (sampled[1] == (config.href == "high")) & ~next_blank
        blank, active = data_register(1, "blank"), data_register(1, "active")
        sample = data_register(len(self.pixel_data), "sample")
        m.d.pixel += [blank.eq(next_blank), active.eq(next_active), sample.eq(sampled[2:])]

        arrived = active
        m.d.comb += word.data.eq(sample)
        if clocks_per_pixel(config) == 2:
            second = Signal()
            first = data_register(len(sample), "first")
            m.d.pixel += [second.eq(active & ~second), first.eq(sample)]
            arrived = active & (second | ~next_active)
            luma = luma_index(config)
            both = Cat(sample, first) if config.pixel_format == "rgb565" else Cat(first, sample)
            m.d.comb += word.data.eq(both if luma is None else (first, sample)[luma])

        whole = Signal()  # nothing of this line has been missed
        was_blank = Signal()
        owes_vsync = Signal()
        owes_loss = Signal()
        vsync = owes_vsync | (blank & ~was_blank)
        refused = arrived & whole & (owes_vsync | ~queue.w_rdy)
        m.d.comb += [
            queue.w_en.eq(owes_loss | Mux(arrived, whole & ~owes_vsync, vsync)),
            word.kind.eq(
                Mux(
                    owes_loss,
                    Kind.LOSS,
                    Mux(arrived, Mux(next_active, Kind.PIXEL, Kind.LINE_END), Kind.VSYNC),
                )
            ),
        ]
        m.d.pixel += [
            was_blank.eq(blank),
            whole.eq(Mux(active, whole & ~refused, ~owes_loss | queue.w_rdy)),
            owes_vsync.eq(vsync & ~arrived & (owes_loss | ~queue.w_rdy)),
            owes_loss.eq(refused | (owes_loss & ~queue.w_rdy)),
        ]

    def _receive(self, m: Module, queue: AsyncFIFO, word: data.View) -> None:
        o = self.o
        arrived = Signal()
        head = data_register(word.shape(), "head")
        m.d.sync += [queue.r_en.eq(self.room), arrived.eq(queue.r_en & queue.r_rdy), head.eq(word)]
        frame_start = Signal()
        line_start = Signal(init=1)
        # Until then there was no frame to lose, and the datapath may still be waking from reset.
        framed = Signal()
        with m.If(arrived):
            m.d.sync += [
                frame_start.eq(head.kind == Kind.VSYNC),
                line_start.eq(head.kind != Kind.PIXEL),
            ]
        m.d.sync += [
            framed.eq(framed | frame_start | self.endless),
            o.close.eq(arrived & (head.kind == Kind.VSYNC)),
            o.lost.eq(arrived & (head.kind == Kind.LOSS) & (framed | frame_start)),
        ]
        m.d.comb += [
            o.valid.eq(arrived & ((head.kind == Kind.PIXEL) | (head.kind == Kind.LINE_END))),
            o.data.eq(head.data),
            o.last.eq(head.kind == Kind.LINE_END),
            o.user.eq(frame_start | (self.endless & line_start)),
        ]
