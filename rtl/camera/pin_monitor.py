"""What a sensor's pins are doing, for someone who gets no frames."""

from amaranth.hdl import Const, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from codifference.golden.config import Config
from codifference.golden.registers import WATCHED_PINS
from codifference.rtl.blocks.pipeline import Pipeline

_PINS = data.StructLayout(dict.fromkeys(WATCHED_PINS, 1))


class PinMonitor(wiring.Component):
    """A bit of `changed` pulses when its pin does.

    `misplaced` pulses once for a frame whose lines all come while `vsync` says "between frames",
    and `inverted` is then high until a `pixel` comes. Some sensors go on sending lines between
    frames, so lines there are no fault by themselves.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "levels": In(_PINS),
                "pixel": In(1),
                "changed": Out(_PINS),
                "misplaced": Out(1),
                "inverted": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, levels = self._config, self.levels
        # After a reset, the synchronisers take two clocks to show the pins.
        awake = Pipeline(m).strobe(Const(1), 3, "awake")
        before = Signal(_PINS)
        m.d.sync += before.eq(levels)
        with m.If(awake):
            m.d.comb += self.changed.eq(levels.as_value() ^ before.as_value())

        blank = levels.vsync == (config.vsync == "high")
        href = levels.href == (config.href == "high")
        was_blank = Signal(init=1)
        bare = Signal()  # a frame has begun, and has had no pixel
        m.d.sync += [
            was_blank.eq(blank | ~awake),
            bare.eq((bare | (awake & was_blank & ~blank)) & ~self.pixel & ~(blank & href)),
            self.misplaced.eq(bare & blank & href),
            self.inverted.eq((self.inverted | self.misplaced) & ~self.pixel),
        ]
        return m
