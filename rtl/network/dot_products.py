"""Sums of products whose weights are powers of two, and their activation."""

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from codifference.golden.network.layers import HIDDEN_BITS, HIDDEN_MAXIMUM
from codifference.golden.network.plan import Fold
from codifference.golden.network.weights import CODE_BITS, STORED_BIAS_BITS, Table
from codifference.rtl.blocks.fifo import flow
from codifference.rtl.blocks.pipeline import Pipeline, data_register
from codifference.rtl.network.tables import LOAD, Store

# Clocks from a step to its values.
LEAD = 2
# Whether there is a step in this clock, and whether it is the last of its pass and of its cell.
STEP = data.StructLayout(dict.fromkeys(["valid", "pass_end", "cell_end"], 1))


def products_latency(fold: Fold) -> int:
    return LEAD + (fold.width - 1).bit_length() + 2


class DotProducts(wiring.Component):
    """Takes a row of `weights` for each `step`, and a row of `biases` for each pass.

    Every cell starts at the rows `first_weights` and `first_biases`. If they change, `restart`
    must follow, with no step under way. A step's `values` must come `LEAD` clocks after it. Totals
    leave `latency` clocks after the last step of their pass.
    """

    def __init__(
        self, fold: Fold, weights: Table, biases: Table, value: Shape, bits: int, loadable: bool
    ) -> None:
        self._fold = fold
        self._weights, self._biases = Store(weights, loadable), Store(biases, loadable)
        self.latency = products_latency(fold)
        super().__init__(
            {
                "step": In(STEP),
                "values": In(data.ArrayLayout(value, fold.width)),
                "first_weights": In(range(len(weights.rows))),
                "first_biases": In(range(len(biases.rows))),
                "restart": In(1),
                "o": Out(flow(data.ArrayLayout(signed(bits), fold.totals))),
                "load": In(flow(LOAD)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline, fold, step = Pipeline(m), self._fold, self.step
        m.submodules.weights = weights = self._weights
        m.submodules.biases = biases = self._biases
        for store in (weights, biases):
            wiring.connect(m, wiring.flipped(self.load), store.load)
        codes = pipeline.delay(weights.row, LEAD - 1, "codes")

        # Biases are fetched in the clock before their pass's first sum is added.
        pass_end, cell_end = (
            pipeline.strobe(step.valid & step[name], self.latency - 2, name)
            for name in ("pass_end", "cell_end")
        )
        self._walk(m, weights, self.first_weights, step.valid, step.valid & step.cell_end)
        self._walk(m, biases, self.first_biases, pass_end, cell_end)
        adding = pipeline.strobe(step.valid, self.latency - 1, "adding")
        ending = pipeline.strobe(pass_end, 1, "ending")
        first = Signal(init=1)
        with m.If(adding):
            m.d.sync += first.eq(ending)
        m.d.sync += self.o.valid.eq(ending)

        for unit in range(fold.totals):
            own = codes.word_select(unit, CODE_BITS * fold.width)
            products = [
                pipeline.delay(_product(value, own.word_select(k, CODE_BITS)), 1, "product")
                for k, value in enumerate(self.values)
            ]
            total = data_register(self.o.payload[unit].shape(), "total")
            bias = biases.row.word_select(unit, STORED_BIAS_BITS).as_signed()
            partial = adder_tree(pipeline, products)
            with m.If(adding):
                m.d.sync += total.eq(Mux(first, bias, total) + partial)
            m.d.comb += self.o.payload[unit].eq(total)
        return m

    def _walk(self, m: Module, store: Store, first: Value, step: Value, last: Value) -> None:
        row = Signal(len(store.address), name="row")
        with m.If(self.restart | last):
            m.d.sync += row.eq(first)
        with m.Elif(step):
            m.d.sync += row.eq(row + 1)
        m.d.comb += store.address.eq(row)


def activation(pipeline: Pipeline, total: Value, shift: Value) -> Value:
    """`total >> shift`, held to the range of a hidden value, a clock later."""
    moved = Cat(total[:-1] >> shift, Const(0, HIDDEN_BITS))
    negative, over, low = (
        pipeline.delay(part, 1, "activation")
        for part in (total[-1], moved[HIDDEN_BITS:].any(), moved[:HIDDEN_BITS])
    )
    return Mux(negative, 0, Mux(over, HIDDEN_MAXIMUM, low))


def adder_tree(pipeline: Pipeline, terms: list[Value]) -> Value:
    """Their sum, after a clock for each level."""
    while len(terms) > 1:
        pairs = (terms[start : start + 2] for start in range(0, len(terms), 2))
        terms = [pipeline.delay(sum(rest, first), 1, "partial") for first, *rest in pairs]
    return terms[0]


def _product(value: Value, code: Value) -> Value:
    """Two look-up tables deep: 0, 1 or 2 times; then times 1 or 4, and inverted for a minus."""
    once, twice, by_four, invert = code
    small = Mux(once, value, 0) | Mux(twice, value.shift_left(1), 0)
    scaled = Mux(by_four, small.shift_left(2), small)
    bits = scaled if value.shape().signed else Cat(scaled, 0)
    return (bits.as_unsigned() ^ invert.replicate(len(bits))).as_signed()
