"""From a hidden layer's totals to words of hidden values."""

from amaranth.hdl import Cat, Const, Module, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.layers import HIDDEN_BITS, MAX_HIDDEN_SHIFT
from codifference.golden.network.plan import network_plan
from codifference.golden.network.weights import Table
from codifference.rtl.blocks.fifo import flow
from codifference.rtl.blocks.pipeline import Pipeline, data_register, select
from codifference.rtl.network.stepping import look_up, loops
from codifference.rtl.network.tables import LOAD, Store


def words_signature(config: NetworkConfig) -> wiring.Signature:
    """A word is `coming` in the clock before it is `valid`."""
    word = HIDDEN_BITS * network_plan(config).word
    return wiring.Signature({"coming": Out(1), "valid": Out(1), "payload": Out(word)})


class Activation(wiring.Component):
    """Moves each of `totals` down by its layer's shift, clamps it, and packs the values in words.

    `ending` comes in the clock before the totals, and `layer`, the row of `shifts`, before that. A
    word leaves `latency` clocks after its last totals.
    """

    def __init__(self, config: NetworkConfig, totals: data.ArrayLayout, shifts: Table) -> None:
        self._shifts, self._video = shifts, config.video
        self._word = network_plan(config).word
        # A register costs an iCE40 a whole cell, and its other paths are as long as this one.
        self.latency = 1 + (config.video.tuning != "ice40")
        super().__init__(
            {
                "ending": In(1),
                "totals": In(totals),
                "layer": In(range(len(shifts.rows))),
                "load": In(flow(LOAD)),
                "o": Out(words_signature(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline = Pipeline(m)
        if self._video.registers:
            m.submodules.shifts = store = Store(self._shifts, self._video)
            wiring.connect(m, wiring.flipped(self.load), store.load)
            m.d.comb += store.address.eq(self.layer)
            shifts, choice = list(range(MAX_HIDDEN_SHIFT + 1)), store.row
        else:
            shifts = sorted(set(self._shifts.rows))
            choice = look_up(self.layer, list(map(shifts.index, self._shifts.rows)))
        choice = pipeline.delay(choice, 1, "shift")
        values = Cat(self._activated(pipeline, total, shifts, choice) for total in self.totals)
        (part,) = loops(m, self.ending, part=range(self._word // len(self.totals)))
        word = data_register(len(self.o.payload), "packed")
        with m.If(pipeline.strobe(self.ending, self.latency, "activated")):
            m.d.sync += word.eq(Cat(word[len(values) :], values))
        m.d.sync += self.o.valid.eq(self.o.coming)
        m.d.comb += [
            self.o.coming.eq(pipeline.strobe(self.ending & part.last, self.latency, "coming")),
            self.o.payload.eq(word),
        ]
        return m

    def _activated(
        self, pipeline: Pipeline, total: Value, shifts: list[int], choice: Value
    ) -> Value:
        size = Cat(total[:-1], Const(0, MAX_HIDDEN_SHIFT + HIDDEN_BITS))
        parts = (
            total[-1],
            select(choice, [size[shift + HIDDEN_BITS :].any() for shift in shifts]),
            select(choice, [size[shift : shift + HIDDEN_BITS] for shift in shifts]),
        )
        negative, over, low = (pipeline.delay(p, self.latency - 1, "activation") for p in parts)
        # As gates, or synthesis makes a set and a reset of them, which an iCE40 lacks.
        return (low | over.replicate(HIDDEN_BITS)) & ~negative.replicate(HIDDEN_BITS)
